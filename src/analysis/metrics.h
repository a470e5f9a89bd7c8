#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/run.h"
#include "analysis/stages.h"
#include "analysis/statistics.h"
#include "analysis/steps.h"

namespace feedline::analysis {

// A process that made batches: a worker, or the trainer itself.
struct WorkerMetrics {
  uint32_t pid = 0;
  Work work;
};

// Over the measured steps, unless a member says otherwise.
struct RankMetrics {
  int rank = 0;
  std::string loader;
  int num_workers = 0;
  bool optimizer = false;
  size_t steps_seen = 0;  // With the warm-up.
  size_t steps = 0;
  double duration_s = 0;
  uint64_t batches = 0;
  uint64_t samples = 0;
  uint64_t largest_batch = 0;
  // For all loaders. Empty if batches are taken on another thread than the one that steps.
  std::optional<double> wait_s;
  double other_loaders_wait_s = 0;
  // Of every batch up to the last measured step, warm-up included. Empty if any has no digest.
  std::optional<uint64_t> digest;
  uint64_t digested_batches = 0;
  std::vector<WorkerMetrics> workers;
};

struct Metrics {
  std::vector<RankMetrics> ranks;
  std::optional<Quantiles> step_time_s;
  // Processes that had the rank of one with more steps, and were left out.
  size_t repeated_ranks = 0;
  uint64_t dropped_events = 0;
};

Metrics measure(const Run& run, const Selection& selection);

}  // namespace feedline::analysis
