#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/histogram.h"
#include "analysis/run.h"
#include "analysis/steps.h"

namespace feedline::analysis {

// One batch's way from a worker to the trainer.
struct Journey {
  // In a feedline.Loader, the kReady.
  const record::Event* fetch = nullptr;
  // When it was on the queue.
  int64_t ready_ns = 0;
  // Null if the trainer never took it.
  const record::Event* delivery = nullptr;
  const record::Event* wait = nullptr;
  // When it was taken, or else thrown away with its epoch.
  int64_t gone_ns = 0;
};

// Of every batch that the workers or threads of one loader made.
std::vector<Journey> follow_batches(const Run& run, const Process& trainer, record::Name loader);

// How many batches are ready and not yet taken.
class Depth {
 public:
  explicit Depth(const std::vector<Journey>& journeys);

  [[nodiscard]] size_t at(int64_t time_ns) const;
  // The first moment, from this one on, at which a batch is ready.
  [[nodiscard]] std::optional<int64_t> first_ready_ns(int64_t from_ns) const;

 private:
  std::vector<int64_t> ready_ns_;
  std::vector<int64_t> gone_ns_;
};

struct Queue {
  // Each time that the trainer asks.
  Histogram depth;
  std::vector<Histogram> depth_by_period;
  // For each wait: the later batches that were ready before the wanted one.
  Histogram stuck_batches;
  // The waiting during which there were any.
  double stuck_wait_s = 0;
  // From a batch's last stage to its delivery, where the trainer was already waiting.
  Histogram hand_over_s;
};

Queue measure_queue(const std::vector<Journey>& journeys, const Window& window);

}  // namespace feedline::analysis
