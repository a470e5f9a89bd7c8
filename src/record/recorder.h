#pragma once

#include <filesystem>
#include <string_view>

#include "record/event.h"
#include "record/log_writer.h"

// The log of this process, shared by the engine and the hooks. Everything here is thread-safe, and
// costs one load until start() is called.
namespace feedline::record {

// From now on this process, and each one forked from it, makes a log in `folder` at its first
// event. If that fails, it says so once on standard error and records nothing.
void start(const std::filesystem::path& folder);

// False too once the folder's budget has no more room for this kind.
[[nodiscard]] bool recording(Kind kind);

uint32_t thread_id();

// Past kMostNames, every new text gets the empty name.
Name intern(std::string_view text);

// An event that began at `start_ns` on this thread and ends now.
void emit(Kind kind, Name name, int64_t start_ns, uint64_t value = 0, uint8_t flags = 0) noexcept;
void emit(const Event& event) noexcept;
// The number of the text in this process's log, or 0. A forked child must store its own.
uint64_t emit_text(std::string_view text) noexcept;

class Span {
 public:
  explicit Span(Kind kind, Name name = 0)
      : start_ns_(recording(kind) ? now_ns() : 0), name_(name), kind_(kind) {}
  Span(const Span&) = delete;
  Span& operator=(const Span&) = delete;
  ~Span() {
    if (start_ns_ != 0) emit(kind_, name_, start_ns_, value_);
  }

  void set_value(uint64_t value) { value_ = value; }

 private:
  int64_t start_ns_;
  uint64_t value_ = 0;
  Name name_;
  Kind kind_;
};

}  // namespace feedline::record
