// Every floating-point operation here must round as the library's does. Do not reorder or fuse it.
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
    taps.pairs.push_back(taps.short_bits ? TapPair{0, join(a, b)}
                                         : TapPair{join(a >> kLowBits, b >> kLowBits),
                                                   join(a & kLowMask, b & kLowMask)});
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

// torch finds the place in single precision.
void add_torch_nearest(Taps& taps, const Axis& axis, bool centred, int begin, int end) {
  constexpr int32_t kWeight = 2;
  taps.short_bits = 1;
  const float scale = (axis.to - axis.from) / static_cast<float>(axis.out_size);
  for (int out = begin; out < end; ++out) {
    const float position = axis.from + ((static_cast<float>(out) + (centred ? 0.5F : 0)) * scale);
    append(taps, std::min(static_cast<int>(position), axis.in_size - 1), {&kWeight, 1});
  }
}

// The weights of one output, before they are rounded. There is one or more.
struct Stencil {
  int first = 0;
  std::span<double> weights;
  // They are yet to be divided by this.
  double total = 1;
};

// `make` gives an output's stencil, within room for `most` weights.
template <typename Make>
struct Stencils {
  size_t most;
  Make make;
};

// A filter that widens as the axis shrinks.
template <double (*kShape)(double)>
auto antialiased(const Axis& axis, double radius) {
  const double scale = scale_of(axis);
  const double stretch = std::max(scale, 1.0);
  const double reach = radius * stretch;
  const auto make = [=, shrink = 1.0 / stretch](int out, std::span<double> room) -> Stencil {
    // NOLINTBEGIN(bugprone-incorrect-roundings): truncation after adding a half is Pillow's rule.
    const double centre = axis.from + ((out + 0.5) * scale);
    const int first = std::max(static_cast<int>(centre - reach + 0.5), 0);
    const int count = std::min(static_cast<int>(centre + reach + 0.5), axis.in_size) - first;
    // NOLINTEND(bugprone-incorrect-roundings)
    if (count <= 0) {
      room[0] = 0;
      return {std::min(first, axis.in_size - 1), room.first(1)};
    }
    double total = 0;
    for (int i = 0; i < count; ++i) {
      room[i] = kShape((i + first - centre + 0.5) * shrink);
      total += room[i];
    }
    return {first, room.first(count), total == 0 ? 1 : total};
  };
  return Stencils<decltype(make)>{(static_cast<size_t>(std::ceil(reach)) * 2) + 1, make};
}

// Keys' cubic with a = -3/4.
double sharp_cubic(double x) {
  const double d = std::abs(x);
  if (d < 1) return std::fma(std::fma(1.25, d, -2.25) * d, d, 1);
  return d < 2 ? std::fma(std::fma(std::fma(-0.75, d, 3.75), d, -6), d, 3) : 0;
}

// A filter of `radius` inputs to each side, at any scale. Those past an end count for that end.
template <double (*kShape)(double)>
auto aliased(const Axis& axis, int radius) {
  const auto make = [=, scale = scale_of(axis)](int out, std::span<double> room) -> Stencil {
    double position = std::fma(scale, out + 0.5, -0.5) + axis.from;
    if (radius == 1) position = std::max(position, 0.0);
    const int last = axis.in_size - 1;
    const int whole = std::min(static_cast<int>(std::floor(static_cast<float>(position))), last);
    const double part = std::clamp(position - whole, 0.0, 1.0);
    const int first = std::max(whole + 1 - radius, 0);
    std::ranges::fill(room, 0);
    for (int step = 1 - radius; step <= radius; ++step) {
      room[std::clamp(whole + step, 0, last) - first] += kShape(step - part);
    }
    return {first, room.first(std::min(whole + radius, last) - first + 1)};
  };
  return Stencils<decltype(make)>{static_cast<size_t>(2 * radius), make};
}

// As many fractional bits as leave the largest weight of the whole axis within 16 bits.
int short_bits_for(const auto& stencils, int out_size) {
  std::vector<double> room(stencils.most);
  double largest = 0;
  for (int out = 0; out < out_size; ++out) {
    const Stencil stencil = stencils.make(out, room);
    largest = std::max(largest, std::ranges::max(stencil.weights) / stencil.total);
  }
  int bits = 1;
  while (bits < kWeightBits && std::ldexp(largest, bits + 1) + 0.5 < (1 << 15)) ++bits;
  return bits;
}

void add_rounded(Taps& taps, const auto& stencils, int begin, int end) {
  const double one = 1 << taps.short_bits.value_or(kWeightBits);
  std::vector<double> room(stencils.most);
  std::vector<int32_t> fixed(stencils.most);
  taps.pairs.reserve(static_cast<size_t>(end - begin) * (stencils.most / 2 + 1));
  for (int out = begin; out < end; ++out) {
    const auto [first, weights, total] = stencils.make(out, room);
    for (size_t i = 0; i < weights.size(); ++i) {
      const double weight = weights[i] / total * one;
      fixed[i] = static_cast<int32_t>(weight + std::copysign(0.5, weight));
    }
    append(taps, first, std::span(fixed).first(weights.size()));
  }
}

}  // namespace

Taps make_taps(const Axis& axis, Filter filter, int begin, int end, Weighting weighting) {
  Taps taps;
  taps.in_begin = axis.in_size;
  taps.outputs.reserve(end - begin);
  const bool pillow = weighting == Weighting::kPillow;
  const bool aliases = weighting == Weighting::kTorchAliased;
  const auto add = [&](const auto& stencils) {
    if (!pillow) taps.short_bits = short_bits_for(stencils, axis.out_size);
    add_rounded(taps, stencils, begin, end);
  };
  switch (filter) {
    case Filter::kNearest:
      pillow ? add_nearest(taps, axis, begin, end)
             : add_torch_nearest(taps, axis, !aliases, begin, end);
      break;
    case Filter::kBox:
      add(antialiased<box>(axis, 0.5));
      break;
    case Filter::kBilinear:
      aliases ? add(aliased<triangle>(axis, 1)) : add(antialiased<triangle>(axis, 1));
      break;
    case Filter::kHamming:
      add(antialiased<hamming>(axis, 1));
      break;
    case Filter::kBicubic:
      aliases ? add(aliased<sharp_cubic>(axis, 2)) : add(antialiased<cubic>(axis, 2));
      break;
    case Filter::kLanczos:
      add(antialiased<lanczos>(axis, 3));
      break;
  }
  for (Taps::Output& output : taps.outputs) output.first -= taps.in_begin;
  return taps;
}

}  // namespace feedline::kernels
