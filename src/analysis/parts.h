#pragma once

#include <map>
#include <string>

#include "analysis/histogram.h"
#include "analysis/steps.h"

namespace feedline::analysis {

// Where the time of the measured steps goes.
struct Parts {
  // Seconds in each step, by "data_wait", "transfer", "forward", "backward", "collective",
  // "optimizer", "evaluation" and "other". Together they are the step. One that never occurs is
  // left out.
  std::map<std::string, Histogram> host_s;
  // Likewise by the GPU's clock, for each time that a part occurs.
  std::map<std::string, Histogram> device_s;
  // Seconds in each call, by the operation.
  std::map<std::string, Histogram> collectives_s;
  uint64_t backward_passes = 0;
};

// Requires a measured step.
Parts measure_parts(const record::LogReader& log, const Steps& steps);

}  // namespace feedline::analysis
