#include "record/reading_log.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace feedline::record {
namespace {

size_t events_within(size_t bytes) {
  if (bytes < sizeof(LogHeader)) {
    throw std::invalid_argument("most_bytes must be at least " + std::to_string(sizeof(LogHeader)));
  }
  return std::min((bytes - sizeof(LogHeader)) / sizeof(Event), LogWriter::kMostEvents);
}

}  // namespace

ReadingLog::ReadingLog(const std::filesystem::path& path, size_t most_bytes)
    : room_(events_within(most_bytes)), log_(path, room_) {}

void ReadingLog::write(int64_t at_ns, uint32_t pid, const Readings& readings, uint8_t flags) {
  for (const auto& [text, value] : readings.entries()) {
    auto name = names_.find(text);
    if (name == names_.end()) {
      const size_t next = names_.size() + 1;
      if (next >= kMostNames) continue;
      name = names_.emplace(text, static_cast<Name>(next)).first;
      log_.set_name(name->second, text);
    }
    log_.append({.start_ns = at_ns,
                 .end_ns = at_ns,
                 .value = value,
                 .thread = pid,
                 .name = name->second,
                 .flags = std::exchange(flags, 0),
                 .kind = Kind::kReading});
    if (room_ > 0) --room_;
  }
}

}  // namespace feedline::record
