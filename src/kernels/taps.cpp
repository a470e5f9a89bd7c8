// Every floating-point operation here must round as Pillow's does. Do not reorder or fuse them.
#include "kernels/taps.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>

namespace feedline::kernels {
namespace {

constexpr int32_t kOne = 1 << kWeightBits;

double sinc(double x) {
  const double angle = x * std::numbers::pi;
  return x == 0 ? 1 : std::sin(angle) / angle;
}

double box(double x) {
  return x > -0.5 && x <= 0.5 ? 1 : 0;
}

double triangle(double x) {
  return std::max(1 - std::abs(x), 0.0);
}

double hamming(double x) {
  const double d = std::abs(x);
  if (d == 0 || d >= 1) return d == 0 ? 1 : 0;
  // Pillow's two constants are single-precision.
  return sinc(d) * (double{0.54F} + double{0.46F} * std::cos(d * std::numbers::pi));
}

// Keys' cubic with a = -1/2.
double cubic(double x) {
  const double d = std::abs(x);
  if (d < 1) return ((1.5 * d - 2.5) * d * d) + 1;
  return d < 2 ? (((d - 5) * d + 8) * d - 4) * -0.5 : 0;
}

double lanczos(double x) {
  return x >= -3 && x < 3 ? sinc(x) * sinc(x / 3) : 0;
}

// Zero weights at either end are dropped: they would cost time and widen the decoded region.
void append(Taps& taps, int first, std::span<const int32_t> weights) {
  while (weights.size() > 1 && weights.back() == 0) weights = weights.first(weights.size() - 1);
  while (weights.size() > 1 && weights.front() == 0) {
    weights = weights.subspan(1);
    ++first;
  }
  const int count = static_cast<int>(weights.size());
  taps.outputs.push_back({first, count, static_cast<int>(taps.pairs.size())});
  taps.in_begin = std::min(taps.in_begin, first);
  taps.in_end = std::max(taps.in_end, first + count);

  const auto join = [](int32_t a, int32_t b) {
    return (static_cast<uint32_t>(a) & 0xFFFFU) | (static_cast<uint32_t>(b) << 16U);
  };
  constexpr int32_t kLowMask = (1 << kLowBits) - 1;
  for (size_t i = 0; i < weights.size(); i += 2) {
    const int32_t a = weights[i];
    const int32_t b = i + 1 < weights.size() ? weights[i + 1] : 0;
    taps.pairs.push_back({join(a >> kLowBits, b >> kLowBits), join(a & kLowMask, b & kLowMask)});
  }
}

double scale_of(const Axis& axis) {
  return static_cast<double>(axis.to - axis.from) / axis.out_size;
}

// Pillow walks by repeated addition, so rounding error builds up from the first output.
void add_nearest(Taps& taps, const Axis& axis, int begin, int end) {
  const double scale = scale_of(axis);
  double position = axis.from + (scale * 0.5);
  for (int out = 0; out < end; ++out, position += scale) {
    if (out < begin) continue;
    const int index = static_cast<int>(position);
    const int32_t weight = index < axis.in_size ? kOne : 0;
    append(taps, std::min(index, axis.in_size - 1), {&weight, 1});
  }
}

template <double (*kShape)(double)>
void add_filtered(Taps& taps, const Axis& axis, double radius, int begin, int end) {
  const double scale = scale_of(axis);
  const double stretch = std::max(scale, 1.0);
  const double reach = radius * stretch;
  const double shrink = 1.0 / stretch;
  const auto most = (static_cast<size_t>(std::ceil(reach)) * 2) + 1;
  std::vector<double> exact(most);
  std::vector<int32_t> fixed(most);
  taps.pairs.reserve(static_cast<size_t>(end - begin) * (most / 2 + 1));

  // NOLINTBEGIN(bugprone-incorrect-roundings): truncation after adding a half is Pillow's rule.
  for (int out = begin; out < end; ++out) {
    const double centre = axis.from + ((out + 0.5) * scale);
    const int first = std::max(static_cast<int>(centre - reach + 0.5), 0);
    const int count = std::min(static_cast<int>(centre + reach + 0.5), axis.in_size) - first;
    if (count <= 0) {
      const int32_t nothing = 0;
      append(taps, std::min(first, axis.in_size - 1), {&nothing, 1});
      continue;
    }
    double total = 0;
    for (int i = 0; i < count; ++i) {
      exact[i] = kShape((i + first - centre + 0.5) * shrink);
      total += exact[i];
    }
    if (total == 0) total = 1;
    for (int i = 0; i < count; ++i) {
      const double weight = exact[i] / total * kOne;
      fixed[i] = static_cast<int32_t>(weight + std::copysign(0.5, weight));
    }
    append(taps, first, std::span(fixed).first(count));
  }
  // NOLINTEND(bugprone-incorrect-roundings)
}

}  // namespace

Taps make_taps(const Axis& axis, Filter filter, int begin, int end) {
  Taps taps;
  taps.in_begin = axis.in_size;
  taps.outputs.reserve(end - begin);
  switch (filter) {
    case Filter::kNearest:
      add_nearest(taps, axis, begin, end);
      break;
    case Filter::kBox:
      add_filtered<box>(taps, axis, 0.5, begin, end);
      break;
    case Filter::kBilinear:
      add_filtered<triangle>(taps, axis, 1, begin, end);
      break;
    case Filter::kHamming:
      add_filtered<hamming>(taps, axis, 1, begin, end);
      break;
    case Filter::kBicubic:
      add_filtered<cubic>(taps, axis, 2, begin, end);
      break;
    case Filter::kLanczos:
      add_filtered<lanczos>(taps, axis, 3, begin, end);
      break;
  }
  for (Taps::Output& output : taps.outputs) output.first -= taps.in_begin;
  return taps;
}

}  // namespace feedline::kernels
