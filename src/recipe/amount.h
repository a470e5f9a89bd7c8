#pragma once

#include <functional>
#include <vector>

#include "recipe/op.h"

// The distributions of an effect's one parameter.
namespace feedline::recipe {

struct Amount {
  std::function<double(Random&)> draw;
};

Amount uniform_amount(Range range);

// Each value is as likely as the next. Throws std::invalid_argument if there is none.
Amount listed_amount(std::vector<double> values);

Amount normal_amount(double mean, double deviation);

// How timm turns a magnitude into an argument, in the order of the fields.
struct Level {
  // The magnitude is cut to the range from 0 to this.
  double highest = 10;
  // What a magnitude of 10 becomes.
  double scale = 1;
  bool truncates = false;
  bool either_sign = false;
  double offset = 0;
  Range limits;
};
Amount levelled_amount(Amount magnitude, const Level& level);

// Uniform between `low` and a drawn end.
Amount amount_up_to(double low, Amount end);

}  // namespace feedline::recipe
