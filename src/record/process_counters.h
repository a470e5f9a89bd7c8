#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>

#include "record/process_tree.h"
#include "record/reading.h"

namespace feedline::record {

// The kernel's figures for one process, throughout its life.
class ProcessCounters {
 public:
  ProcessCounters(const std::string& proc, uint32_t pid);

  // Costs microseconds for each thread.
  Readings read(const ProcessStat& stat);
  // PSS and private memory. The kernel walks every mapped page, which costs milliseconds.
  [[nodiscard]] Readings read_pages() const;

 private:
  [[nodiscard]] uint64_t cpu_ns(const ProcessStat& stat) const;
  [[nodiscard]] std::optional<uint64_t> descriptors() const;
  std::optional<uint64_t> run_delay_ns(const ProcessStat& stat);

  std::string folder_;
  uint32_t pid_;
  bool is_procfs_;  // Otherwise the folder is a copy, and the id means nothing to this kernel.
  uint64_t cpu_ns_ = 0;
  std::optional<uint64_t> run_delay_ns_;
  std::unordered_map<uint32_t, uint64_t> thread_delays_ns_;
};

}  // namespace feedline::record
