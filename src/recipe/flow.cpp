#include "recipe/flow.h"

#include <numeric>
#include <stdexcept>
#include <utility>

namespace feedline::recipe {
namespace {

Outline either(Outline one, const Outline& other) {
  if (one.size != other.size) one.size.reset();
  if (one.channels != other.channels) one.channels.reset();
  return one;
}

// Never an index of weight 0, however the sums round.
size_t draw_index(Random& random, const std::vector<double>& weights) {
  double rest = random.uniform() * std::accumulate(weights.begin(), weights.end(), 0.0);
  size_t chosen = 0;
  for (size_t index = 0; index < weights.size() && rest >= 0; ++index) {
    if (weights[index] > 0) chosen = index;
    rest -= weights[index];
  }
  return chosen;
}

}  // namespace

Op sequence(std::vector<Op> ops) {
  return {[ops](Draft& draft) {
            for (const Op& op : ops) op.draw(draft);
          },
          [ops = std::move(ops)](Outline outline) {
            for (const Op& op : ops) outline = op.outline(outline);
            return outline;
          }};
}

Op maybe(double probability, Op op) {
  if (probability <= 0) return sequence({});
  if (probability >= 1) return op;
  return {[probability, draw = op.draw](Draft& draft) {
            if (draft.random.uniform() < probability) draw(draft);
          },
          [outline = op.outline](Outline in) { return either(in, outline(in)); }};
}

Op pick(std::vector<Op> ops, std::vector<double> weights, int count, bool repeats) {
  if (count <= 0) return sequence({});
  const auto possible = std::ranges::count_if(weights, [](double each) { return each > 0; });
  if (weights.size() != ops.size() || possible < (repeats ? 1 : count)) {
    throw std::invalid_argument("there are too few transforms to choose from");
  }
  return {[ops, weights = std::move(weights), count, repeats](Draft& draft) {
            std::vector<double> left = weights;
            for (int turn = 0; turn < count; ++turn) {
              const size_t index = draw_index(draft.random, left);
              if (!repeats) left[index] = 0;
              ops[index].draw(draft);
            }
          },
          [ops = std::move(ops), count](Outline outline) {
            for (int turn = 0; turn < count; ++turn) {
              const Outline in = outline;
              outline = ops.front().outline(in);
              for (const Op& op : ops) outline = either(outline, op.outline(in));
            }
            return outline;
          }};
}

}  // namespace feedline::recipe
