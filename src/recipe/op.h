#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "base/random.h"
#include "image/plan.h"

namespace feedline::recipe {

// What is certain about an image, whatever is drawn.
struct Outline {
  std::optional<Size> size;
  std::optional<int> channels;
};

// One drawn call, in the terms of the library's own functions.
struct Choice {
  std::string_view name;
  std::vector<double> values;
};

// A plan while it is being drawn.
struct Draft {
  image::Plan plan;
  Random random{0};
  // Null unless somebody wants to see them.
  std::vector<Choice>* choices = nullptr;

  [[nodiscard]] Size size() const { return plan.size(); }
  void add(const image::Step& step) { plan = plan.then(step); }

  template <typename... Values>
  void note(std::string_view name, Values... values) const {
    if (choices != nullptr) choices->push_back({name, {static_cast<double>(values)...}});
  }
};

// One transform. Immutable, so threads share it.
struct Op {
  // Throws BadData where the library's transform could not work either, and Declined where only
  // the engine cannot.
  std::function<void(Draft&)> draw;
  std::function<Outline(Outline)> outline = [](Outline in) { return in; };
};

struct Range {
  double low = 0;
  double high = 0;

  double draw(Random& random) const { return random.uniform(low, high); }
  // Requires a positive range.
  double draw_log(Random& random) const {
    return std::exp(random.uniform(std::log(low), std::log(high)));
  }
};

// From 0 to `most`, both included. Requires most >= 0.
inline int up_to(Random& random, int most) {
  return static_cast<int>(random.below(static_cast<uint64_t>(most) + 1));
}

// Requires a value.
template <typename Value>
Value one_of(Random& random, const std::vector<Value>& values) {
  return values[random.below(values.size())];
}

// Python's int(), saturating far past any plan's limits.
inline int truncated(double value) {
  return std::isnan(value) ? 0 : static_cast<int>(std::clamp(value, -1e9, 1e9));
}

// Python's round().
inline int rounded(double value) {
  return truncated(std::nearbyint(value));
}

}  // namespace feedline::recipe
