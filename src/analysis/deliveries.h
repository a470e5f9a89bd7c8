#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/histogram.h"
#include "analysis/steps.h"

namespace feedline::analysis {

// What one loader handed to the script within a window.
struct Deliveries {
  int num_workers = 0;
  Histogram samples;  // In each batch.
  Histogram wait_s;   // For each batch, on whichever thread takes it.
  std::vector<double> samples_by_period;

  // These are of the whole run.
  std::optional<int64_t> first_batch_ns;
  // For each epoch but the first: the wait that found the last one's end, the making of the new
  // iterator, and the wait for its first batch.
  Histogram epoch_stall_s;
};

Deliveries measure_deliveries(const record::LogReader& log, record::Name loader,
                              const Window& window);

// The time that the thread which steps spends waiting for loaders that are no evaluation.
struct Waiting {
  double total_s = 0;
  double other_loaders_s = 0;
  std::vector<double> by_period_s;
};

// Empty if another thread takes the main loader's batches, and hands them on in an unknown way.
std::optional<Waiting> measure_waiting(const record::LogReader& log, const Steps& steps);

struct DigestChain {
  uint64_t digest = 0;
  uint64_t batches = 0;
};

// Of every batch up to the last measured step, warm-up included. Empty if any has no digest.
std::optional<DigestChain> chain_digests(const record::LogReader& log, const Steps& steps);

}  // namespace feedline::analysis
