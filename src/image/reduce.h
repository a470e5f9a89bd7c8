#pragma once

#include "image/plan.h"

namespace feedline::image {

struct ReducedPlan {
  Plan plan;
  // `plan` applies to the source shrunk by this factor.
  int reduction = 1;
};

// The plan for `fast` precision: if the first resize shrinks by 2 or more, the decoder does as much
// of that as it can without dropping below the target size. The geometry stays exact.
ReducedPlan reduce(const Plan& plan, int most_reduction);

}  // namespace feedline::image
