#pragma once

#include <vector>

#include "recipe/op.h"

// Ops that decide which other ops run.
namespace feedline::recipe {

Op sequence(std::vector<Op> ops);

Op maybe(double probability, Op op);

// Runs `count` of `ops`, each chosen by its weight. Without `repeats`, a chosen op is out of the
// next draw. Throws std::invalid_argument unless enough weights are positive.
Op pick(std::vector<Op> ops, std::vector<double> weights, int count, bool repeats);

}  // namespace feedline::recipe
