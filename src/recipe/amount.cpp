#include "recipe/amount.h"

#include <numbers>
#include <stdexcept>
#include <utility>

namespace feedline::recipe {

Amount uniform_amount(Range range) {
  return {[=](Random& random) { return range.draw(random); }};
}

Amount listed_amount(std::vector<double> values) {
  if (values.empty()) throw std::invalid_argument("there is no value to choose from");
  return {[values = std::move(values)](Random& random) { return one_of(random, values); }};
}

Amount normal_amount(double mean, double deviation) {
  return {[=](Random& random) {
    // Box and Muller's method.
    const double radius = std::sqrt(-2 * std::log(1 - random.uniform()));
    return mean + (deviation * radius * std::cos(2 * std::numbers::pi * random.uniform()));
  }};
}

Amount levelled_amount(Amount magnitude, const Level& level) {
  return {[magnitude = std::move(magnitude), level](Random& random) {
    double value = std::max(std::min(magnitude.draw(random), level.highest), 0.0);
    value = value / 10 * level.scale;
    if (level.truncates) value = std::trunc(value);
    if (level.either_sign && random.below(2) == 1) value = -value;
    return std::max(std::min(level.offset + value, level.limits.high), level.limits.low);
  }};
}

Amount amount_up_to(double low, Amount end) {
  return {[low, end = std::move(end)](Random& random) {
    return random.uniform(low, end.draw(random));
  }};
}

}  // namespace feedline::recipe
