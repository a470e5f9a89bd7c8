#pragma once

#include <string>

#include "analysis/run.h"
#include "analysis/steps.h"
#include "analysis/work.h"

namespace feedline::analysis {

// Such as "read", "decode:opencv" and "transform:Resize". The rest of a fetch is "other". Empty for
// a kind that is no stage. For a kPiece, `name` is its job.
std::string stage_name(const record::LogReader& log, record::Kind kind, record::Name name);

// Whose work is wanted of a process.
struct Scope {
  record::Name loader = 0;
  Window window;
  // In a trainer, the main loader also answers for transfers and for work on other threads.
  bool main = false;
};

// The work for the batches that were finished within the window. In a worker that is its fetches
// and whatever its helper threads do. In the trainer it is what happens inside next(), and what the
// threads of a feedline.Loader did for the batches that were delivered within the window.
Work measure_work(const Process& process, const Scope& scope);

}  // namespace feedline::analysis
