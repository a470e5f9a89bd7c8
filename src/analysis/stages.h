#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "analysis/run.h"
#include "analysis/steps.h"

namespace feedline::analysis {

// Time in one stage, without the stages nested inside it.
struct StageTime {
  double self_s = 0;
  uint64_t calls = 0;
};

// What one process did to make batches.
struct Work {
  uint64_t batches = 0;
  double busy_s = 0;
  double cpu_s = 0;
  // Keyed by stage_name().
  std::map<std::string, StageTime> stages;
};

// "read", "decode", "transform:Resize", "collate", and "other" for the rest of a fetch.
std::string stage_name(const record::LogReader& log, record::Kind kind, record::Name name);

// The work for the batches that were finished during `steps`. In a worker that is its fetches and
// whatever its helper threads do. In the trainer it is what happens inside next() of their loader.
Work measure_work(const Process& process, const Steps& steps);

}  // namespace feedline::analysis
