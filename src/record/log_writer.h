#pragma once

#include <atomic>
#include <filesystem>
#include <mutex>
#include <string_view>

#include "base/descriptor.h"
#include "record/budget.h"
#include "record/event.h"

namespace feedline::record {

int64_t now_ns();

// Appends to one process's log through a shared mapping, so whatever is written survives SIGKILL.
// Thread-safe. A full disk or a full log drops events and counts them.
class LogWriter {
 public:
  static constexpr size_t kMostEvents = size_t{1} << 24;

  // `budget`, if there is one, must outlive the writer.
  explicit LogWriter(const std::filesystem::path& path, size_t most_events = kMostEvents,
                     Budget* budget = nullptr);

  void set_name(Name name, std::string_view text);
  void append(const Event& event);
  // Stores up to kLongestText bytes in adjacent kText events, whose names count from zero. Returns
  // the number by which other events refer to it: one more than the first one's place.
  uint64_t append_text(std::string_view text);

 private:
  bool make_room(size_t index);
  bool claim(size_t from_bytes, size_t to_bytes);
  void store(size_t index, const Event& event);

  Descriptor file_;
  size_t most_events_;
  Budget* budget_;
  Mapping mapping_;
  LogHeader* header_;
  std::atomic<size_t> next_ = 0;
  std::atomic<size_t> room_ = 0;
  std::mutex growing_;
  bool disk_full_ = false;
};

}  // namespace feedline::record
