#pragma once

#include <span>
#include <vector>

namespace feedline::analysis {

struct Quantiles {
  double p50 = 0;
  double p95 = 0;
  double p99 = 0;
  double max = 0;
};

// By nearest rank, so each is one of the values. Requires at least one value.
Quantiles quantiles(std::vector<double> values);

// The t for which Student's distribution has `confidence` between -t and t.
double student_t_bound(double confidence, int degrees_of_freedom);

struct Ratio {
  double centre = 0;
  double low = 0;
  double high = 0;
};

// The geometric mean of candidate[i] / baseline[i], with a t interval on the logarithms. Each pair
// is two runs made close in time, so slow drift cancels. Needs two or more pairs of positive
// values.
Ratio paired_ratio(std::span<const double> baseline, std::span<const double> candidate,
                   double confidence);

}  // namespace feedline::analysis
