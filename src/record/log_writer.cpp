#include "record/log_writer.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <new>

namespace feedline::record {
namespace {

constexpr size_t kFirstEvents = 2048;
constexpr size_t kLargestGrowth = size_t{1} << 17;

size_t bytes_for(size_t events) {
  return sizeof(LogHeader) + (events * sizeof(Event));
}

template <typename Clock>
int64_t read_ns() {
  return std::chrono::nanoseconds(Clock::now().time_since_epoch()).count();
}

}  // namespace

int64_t now_ns() {
  return read_ns<std::chrono::steady_clock>();
}

// The whole range is mapped at once, so it never moves. Disk space is claimed before it is touched,
// because a store that finds the disk full raises SIGBUS.
LogWriter::LogWriter(const std::filesystem::path& path, size_t most_events)
    : file_(path, O_RDWR | O_CREAT | O_EXCL),
      most_events_(most_events),
      mapping_(file_, bytes_for(most_events), true),
      header_(reinterpret_cast<LogHeader*>(mapping_.data())) {
  if (const int error = ::posix_fallocate(file_.number(), 0, sizeof(LogHeader)); error != 0) {
    file_.fail(error);
  }
  new (header_) LogHeader{.pid = static_cast<uint32_t>(::getpid()),
                          .opened_ns = now_ns(),
                          .opened_unix_ns = read_ns<std::chrono::system_clock>()};
}

void LogWriter::set_name(Name name, std::string_view text) {
  text.copy(header_->names.at(name).data(), kNameBytes - 1);
}

bool LogWriter::make_room(size_t index) {
  const std::scoped_lock lock(growing_);
  while (index >= room_ && room_ < most_events_ && !disk_full_) {
    const size_t room = room_;
    const size_t more =
        std::min(std::clamp(room, kFirstEvents, kLargestGrowth), most_events_ - room);
    disk_full_ = ::posix_fallocate(file_.number(), static_cast<off_t>(bytes_for(room)),
                                   static_cast<off_t>(more * sizeof(Event))) != 0;
    if (!disk_full_) room_ = room + more;
  }
  return index < room_;
}

void LogWriter::append(const Event& event) {
  const size_t index = next_.fetch_add(1, std::memory_order_relaxed);
  if (index >= room_.load(std::memory_order_acquire) && !make_room(index)) {
    std::atomic_ref(header_->dropped).fetch_add(1, std::memory_order_relaxed);
    return;
  }
  uint8_t* const slot = mapping_.data() + bytes_for(index);
  std::memcpy(slot, &event, offsetof(Event, kind));
  std::atomic_ref(slot[offsetof(Event, kind)])
      .store(static_cast<uint8_t>(event.kind), std::memory_order_release);
}

}  // namespace feedline::record
