#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/counters.h"
#include "record/log_reader.h"

namespace feedline::analysis {

// The counters of the host or of a process, by name. One that was not read is absent.
struct Usage {
  std::map<std::string, Level> levels;
  std::map<std::string, Total> totals;
  // Whatever the window: a level's peak, or a total's increase.
  std::map<std::string, double> whole_run;
};

// What a sampler's log says about a window of time.
class Resources {
 public:
  // The times are those of the log's own clock.
  Resources(const record::LogReader& log, int64_t from_ns, int64_t to_ns);

  [[nodiscard]] const Usage& host() const { return host_; }
  // The processes that were alive in the window.
  [[nodiscard]] std::vector<uint32_t> pids() const;
  // Combines processes that did one job, one after another. Empty if none is among pids().
  [[nodiscard]] std::optional<Usage> use_of(std::span<const uint32_t> pids) const;
  // Readings that found no room in the log or on the disk.
  [[nodiscard]] uint64_t dropped() const { return dropped_; }

 private:
  struct Life {
    double first_s = 0;
    Usage usage;
  };

  Usage host_;
  std::multimap<uint32_t, Life> lives_;  // An id can be used again.
  uint64_t dropped_;
};

}  // namespace feedline::analysis
