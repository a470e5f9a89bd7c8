#include "record/recorder.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <string>
#include <vector>

namespace feedline::record {
namespace {

class Recorder {
 public:
  // Never destroyed: other threads may record while the process exits.
  static Recorder& instance() {
    static Recorder* const recorder = [] {
      pthread_atfork([] { instance().mutex_.lock(); }, [] { instance().mutex_.unlock(); },
                     [] { instance().leave_parent(); });
      return new Recorder;
    }();
    return *recorder;
  }

  void start(const std::filesystem::path& folder) {
    const std::scoped_lock lock(mutex_);
    folder_ = folder;
    budget_ = Budget::open(folder, true).release();
    on_ = true;
  }

  [[nodiscard]] bool on(Kind kind) const {
    return on_.load(std::memory_order_acquire) &&
           (budget_ == nullptr || !budget_->ended_ns(tier_of(kind)));
  }

  Name intern(std::string_view text) {
    const std::scoped_lock lock(mutex_);
    const auto name = static_cast<Name>(std::ranges::find(names_, text) - names_.begin());
    if (name < names_.size()) return name;
    if (name == kMostNames) return 0;
    names_.emplace_back(text);
    if (LogWriter* writer = writer_; writer != nullptr) writer->set_name(name, text);
    return name;
  }

  // Null if the log could not be made.
  LogWriter* writer() noexcept {
    LogWriter* const writer = writer_.load(std::memory_order_acquire);
    return writer != nullptr ? writer : open();
  }

  static uint32_t& thread_id() {
    thread_local uint32_t id = 0;
    return id;
  }

 private:
  LogWriter* open() noexcept {
    const std::scoped_lock lock(mutex_);
    if (writer_ != nullptr || !on_) return writer_;
    try {
      // The time keeps a recycled process id apart.
      const std::string stem = std::to_string(::getpid()) + "-" + std::to_string(now_ns());
      auto writer = std::make_unique<LogWriter>(folder_ / (stem + ".events"),
                                                LogWriter::kMostEvents, budget_);
      for (size_t name = 0; name < names_.size(); ++name) {
        writer->set_name(static_cast<Name>(name), names_[name]);
      }
      writer_ = writer.release();
    } catch (const std::exception& error) {
      on_ = false;
      (void)std::fprintf(stderr, "feedline: this process is not profiled: %s\n", error.what());
    }
    return writer_;
  }

  // The parent's writer is abandoned, not destroyed: one of its threads may have held its lock.
  void leave_parent() {
    writer_ = nullptr;
    thread_id() = 0;
    mutex_.unlock();
  }

  std::mutex mutex_;
  std::filesystem::path folder_;
  std::vector<std::string> names_{""};
  Budget* budget_ = nullptr;  // Never destroyed, like the writers that use it.
  std::atomic<bool> on_ = false;
  std::atomic<LogWriter*> writer_ = nullptr;
};

}  // namespace

void start(const std::filesystem::path& folder) {
  Recorder::instance().start(folder);
}

bool recording(Kind kind) {
  return Recorder::instance().on(kind);
}

uint32_t thread_id() {
  uint32_t& thread = Recorder::thread_id();
  if (thread == 0) thread = static_cast<uint32_t>(::gettid());
  return thread;
}

Name intern(std::string_view text) {
  return Recorder::instance().intern(text);
}

void emit(Kind kind, Name name, int64_t start_ns, uint64_t value, uint8_t flags) noexcept {
  emit({start_ns, now_ns(), value, thread_id(), name, flags, kind});
}

void emit(const Event& event) noexcept {
  if (!recording(event.kind)) return;
  if (LogWriter* const writer = Recorder::instance().writer()) writer->append(event);
}

uint64_t emit_text(std::string_view text) noexcept {
  LogWriter* const writer = recording(Kind::kText) ? Recorder::instance().writer() : nullptr;
  return writer == nullptr ? 0 : writer->append_text(text);
}

}  // namespace feedline::record
