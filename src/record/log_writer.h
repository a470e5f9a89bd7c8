#pragma once

#include <atomic>
#include <filesystem>
#include <mutex>
#include <string_view>

#include "base/descriptor.h"
#include "record/event.h"

namespace feedline::record {

int64_t now_ns();

// Appends to one process's log through a shared mapping, so whatever is written survives SIGKILL.
// Thread-safe. A full disk or a full log drops events and counts them.
class LogWriter {
 public:
  static constexpr size_t kMostEvents = size_t{1} << 24;

  explicit LogWriter(const std::filesystem::path& path, size_t most_events = kMostEvents);

  void set_name(Name name, std::string_view text);
  void append(const Event& event);

 private:
  bool make_room(size_t index);

  Descriptor file_;
  size_t most_events_;
  Mapping mapping_;
  LogHeader* header_;
  std::atomic<size_t> next_ = 0;
  std::atomic<size_t> room_ = 0;
  std::mutex growing_;
  bool disk_full_ = false;
};

}  // namespace feedline::record
