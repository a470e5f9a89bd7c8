#include "analysis/statistics.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <stdexcept>

namespace feedline::analysis {
namespace {

// P(|T| < sqrt(n) tan(angle)) for n degrees of freedom. For whole n it is a finite series.
double central_probability(double angle, int n) {
  const double cosine = std::cos(angle);
  const bool odd = n % 2 == 1;
  double term = odd ? cosine : 1;
  double series = 0;
  for (int power = n % 2; power <= n - 2; power += 2) {
    series += term;
    term *= cosine * cosine * (power + 1) / (power + 2);
  }
  series *= std::sin(angle);
  return odd ? (angle + series) * 2 / std::numbers::pi : series;
}

}  // namespace

Quantiles quantiles(std::vector<double> values) {
  if (values.empty()) throw std::invalid_argument("quantiles need at least one value");
  std::ranges::sort(values);
  const auto at = [&](double fraction) {
    const double rank = std::ceil(fraction * static_cast<double>(values.size()));
    return values[static_cast<size_t>(rank) - 1];
  };
  return {at(0.5), at(0.95), at(0.99), values.back()};
}

double student_t_bound(double confidence, int degrees_of_freedom) {
  if (std::isnan(confidence) || confidence <= 0 || confidence >= 1 || degrees_of_freedom < 1) {
    throw std::invalid_argument("a t bound needs 0 < confidence < 1 and a degree of freedom");
  }
  double low = 0;
  double high = std::numbers::pi / 2;
  for (int halving = 0; halving < 64; ++halving) {
    const double middle = std::midpoint(low, high);
    (central_probability(middle, degrees_of_freedom) < confidence ? low : high) = middle;
  }
  return std::sqrt(degrees_of_freedom) * std::tan(low);
}

Ratio paired_ratio(std::span<const double> baseline, std::span<const double> candidate,
                   double confidence) {
  if (baseline.size() != candidate.size() || baseline.size() < 2) {
    throw std::invalid_argument("an interval needs two or more whole pairs");
  }
  std::vector<double> logs;
  for (size_t i = 0; i < baseline.size(); ++i) {
    logs.push_back(std::log(candidate[i]) - std::log(baseline[i]));
    if (!std::isfinite(logs.back())) throw std::invalid_argument("a ratio needs positive values");
  }
  const auto pairs = static_cast<double>(logs.size());
  const double mean = std::accumulate(logs.begin(), logs.end(), 0.0) / pairs;
  double squares = 0;
  for (const double value : logs) squares += (value - mean) * (value - mean);
  const double reach = student_t_bound(confidence, static_cast<int>(logs.size()) - 1) *
                       std::sqrt(squares / (pairs - 1) / pairs);
  return {std::exp(mean), std::exp(mean - reach), std::exp(mean + reach)};
}

}  // namespace feedline::analysis
