#pragma once

#include <filesystem>
#include <string>
#include <unordered_map>

#include "record/log_writer.h"
#include "record/reading.h"

namespace feedline::record {

// An event log of readings, whose file never passes `most_bytes`.
class ReadingLog {
 public:
  ReadingLog(const std::filesystem::path& path, size_t most_bytes);

  // `pid` is 0 for the host. Only the first of the readings carries `flags`.
  void write(int64_t at_ns, uint32_t pid, const Readings& readings, uint8_t flags = 0);

  // In events.
  [[nodiscard]] size_t room() const { return room_; }

 private:
  size_t room_;
  LogWriter log_;
  std::unordered_map<std::string, Name> names_;
};

}  // namespace feedline::record
