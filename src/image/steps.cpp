#include "image/steps.h"

#include <array>
#include <charconv>
#include <cmath>
#include <numbers>

#include "base/error.h"

namespace feedline::image {
namespace {

template <typename Function>
Lookup tabulated(const Function& function) {
  Lookup lookup{std::vector<uint8_t>(256)};
  for (int value = 0; value < 256; ++value) {
    lookup.table[value] = static_cast<uint8_t>(function(value));
  }
  return lookup;
}

// Python's round(value, 15), for a sine or cosine. It rounds in decimal, which no scaling matches.
double to_15_places(double value) {
  std::array<char, 24> text{};
  const char* const end =
      std::to_chars(text.begin(), text.end(), value, std::chars_format::fixed, 15).ptr;
  std::from_chars(text.begin(), end, value);
  return value;
}

}  // namespace

using enum Transposition;

bool Transpose::mirrors() const {
  return method == kFlipLeftRight || method == kRotate90 || method == kRotate180 ||
         method == kTransverse;
}

bool Transpose::turns_over() const {
  return method == kFlipTopBottom || method == kRotate180 || method == kRotate270 ||
         method == kTransverse;
}

bool Transpose::swaps_axes() const {
  return method != kFlipLeftRight && method != kFlipTopBottom && method != kRotate180;
}

Lookup inversion() {
  return tabulated([](int value) { return 255 - value; });
}

Lookup solarization(double threshold) {
  return tabulated([&](int value) { return value < threshold ? value : 255 - value; });
}

Lookup posterization(int bits) {
  if (bits < 0 || bits > 8) throw Declined("the number of bits is not from 0 to 8");
  return tabulated([&](int value) { return value >> (8 - bits) << (8 - bits); });
}

ShiftHue hue_shift(double factor) {
  if (std::isnan(factor) || std::abs(factor) > 0.5) {
    throw Declined("the hue factor is not from -0.5 to 0.5");
  }
  return {static_cast<uint8_t>(static_cast<int>(factor * 255))};
}

Step rotation(Size size, double degrees, kernels::Filter filter, Colour fill) {
  if (!std::isfinite(degrees)) throw Declined("the angle is not finite");
  degrees = std::fmod(degrees, 360);
  if (degrees < 0) degrees += 360;
  if (degrees == 0) return Crop{Rect::of(size)};
  if (degrees == 180) return Transpose{kRotate180};
  if (degrees == 90 && size.width == size.height) return Transpose{kRotate90};
  if (degrees == 270 && size.width == size.height) return Transpose{kRotate270};

  const double radians = -degrees * (std::numbers::pi / 180);
  const double cosine = to_15_places(std::cos(radians));
  const double sine = to_15_places(std::sin(radians));
  const double x = size.width / 2.0;
  const double y = size.height / 2.0;
  return Affine{size,
                {cosine, sine, x - ((cosine * x) + (sine * y)), -sine, cosine,
                 y + ((sine * x) - (cosine * y))},
                filter,
                fill};
}

}  // namespace feedline::image
