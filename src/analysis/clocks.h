#pragma once

#include "analysis/run.h"

namespace feedline::analysis {

// Sets each node's shift. A collective that blocks ends at about the same moment on every rank, so
// where the steps have one, it corrects the wall clocks.
void align_clocks(Run& run);

}  // namespace feedline::analysis
