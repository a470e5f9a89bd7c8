#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "analysis/steps.h"

namespace feedline::analysis {

// The samples that one attempt trained on, over all its ranks.
struct Consumption {
  // One pass over the main loader.
  struct Pass {
    // As the sampler was told it, where it has set_epoch().
    std::optional<uint64_t> epoch;
    bool complete = true;
    std::vector<uint64_t> samples;
  };

  std::vector<Pass> passes;

  void add(const record::LogReader& log, const Steps& steps);
};

// How an attempt fits on to those before it.
struct Overlap {
  // Trained on again within the same epoch.
  uint64_t repeated = 0;
  // The epochs from the interrupted one to the resumed one, and their distinct samples. Empty until
  // the resumed epoch is complete, since any sample may yet come.
  std::optional<uint64_t> epochs;
  uint64_t covered = 0;
};

// The samples of each epoch, over the attempts so far.
class Coverage {
 public:
  // Empty if this attempt or those before it have no known sample.
  std::optional<Overlap> continue_with(const Consumption& attempt);

 private:
  std::map<uint64_t, std::vector<uint64_t>> epochs_;  // Each is sorted.
  uint64_t last_epoch_ = 0;
  bool last_was_complete_ = false;
};

}  // namespace feedline::analysis
