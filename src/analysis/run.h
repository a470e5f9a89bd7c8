#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "record/log_reader.h"

namespace feedline::analysis {

// One machine of a job, with a clock of its own.
struct Node {
  std::filesystem::path folder;
  // When the command was started there.
  int64_t started_ns = 0;
  // When the disk budget ended the events of single samples, and then those of batches.
  std::optional<int64_t> samples_ended_ns;
  std::optional<int64_t> batches_ended_ns;
  // Added to the node's times, it gives the first node's.
  int64_t shift_ns = 0;
  // The part of that which the wall clocks did not tell, and how far its estimates lie apart. Empty
  // if there was nothing but the wall clocks to go by.
  std::optional<int64_t> skew_ns;
  std::optional<int64_t> skew_spread_ns;
};

// One process of a job. Its times are by its node's clock.
struct Process {
  // The loader that a worker serves.
  struct Owner {
    size_t trainer = 0;  // An index into Run::processes.
    record::Name loader = 0;
    int number = 0;
  };

  record::LogReader log;
  size_t node = 0;
  int64_t started_ns = 0;
  int64_t last_ns = 0;
  std::optional<int> rank{};  // Set for a process that takes batches or steps.
  int world_size = 0;         // As its launcher gave it, or 0.
  std::vector<size_t> workers{};
  std::optional<Owner> owner{};  // Set for a worker.
};

// Every log of a job: node by node, in the order in which they were opened.
struct Run {
  std::vector<Node> nodes;
  std::vector<Process> processes;
  // One sentence for each file that could not be read.
  std::vector<std::string> unreadable;

  [[nodiscard]] int64_t shared_time(const Process& process, int64_t time_ns) const {
    return time_ns + nodes[process.node].shift_ns;
  }
};

// One folder for each node.
Run read_run(std::span<const std::filesystem::path> folders);

// The two halves of an event's value.
inline uint32_t low_half(uint64_t value) {
  return static_cast<uint32_t>(value);
}
inline int high_half(uint64_t value) {
  return static_cast<int>(value >> 32 & 0x7FFFFFFF);
}

inline double seconds(int64_t duration_ns) {
  return static_cast<double>(duration_ns) * 1e-9;
}

}  // namespace feedline::analysis
