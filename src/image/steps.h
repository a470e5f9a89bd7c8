#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "base/geometry.h"
#include "kernels/remap.h"
#include "kernels/taps.h"
#include "kernels/warp.h"

namespace feedline::image {

// Which of a resize's two passes runs first. Samples are rounded between them, so it changes
// pixels, and Pillow's releases differ in it.
enum class PassOrder : uint8_t {
  kHorizontalFirst,      // Up to Pillow 12.1.
  kVerticalIfVeryTall,   // Pillow 12.2 and 12.3.
  kVerticalIfShrinking,  // Pillow 13.
};

// The values are Pillow's.
enum class Transposition : uint8_t {
  kFlipLeftRight = 0,
  kFlipTopBottom = 1,
  kRotate90 = 2,
  kRotate180 = 3,
  kRotate270 = 4,
  kTranspose = 5,
  kTransverse = 6,
};

// Each step means what Pillow's method of that name means.

// Whatever lies outside the image is black.
struct Crop {
  Rect rect;
};

struct Resize {
  Size size;
  kernels::Filter filter = kernels::Filter::kBilinear;
  Box box;
  PassOrder order = PassOrder::kHorizontalFirst;
  kernels::Weighting weighting = kernels::Weighting::kPillow;
};

struct Transpose {
  Transposition method = Transposition::kFlipLeftRight;

  // Every method is: mirror, turn upside down, swap the axes, each or not, in that order.
  [[nodiscard]] bool mirrors() const;
  [[nodiscard]] bool turns_over() const;
  [[nodiscard]] bool swaps_axes() const;

  [[nodiscard]] PixelView applied(PixelView view) const {
    if (mirrors()) view = view.mirrored();
    if (turns_over()) view = view.upside_down();
    return swaps_axes() ? view.transposed() : view;
  }

  // Where `area` (a Rect or a Box) of an image that spans `whole` ends up.
  template <typename Area>
  [[nodiscard]] Area forward(Area area, const Area& whole) const {
    area = flipped(area, whole);
    return swaps_axes() ? Area{area.top, area.left, area.bottom, area.right} : area;
  }
  // Where `area` of the result came from, in an image that spans `whole`.
  [[nodiscard]] Rect backward(const Rect& area, const Rect& whole) const {
    return flipped(swaps_axes() ? Rect{area.top, area.left, area.bottom, area.right} : area, whole);
  }

 private:
  template <typename Area>
  [[nodiscard]] Area flipped(Area a, const Area& whole) const {
    if (mirrors()) a = {whole.right - a.right, a.top, whole.right - a.left, a.bottom};
    if (turns_over()) a = {a.left, whole.bottom - a.bottom, a.right, whole.bottom - a.top};
    return a;
  }
};

// To gray (1) or RGB (3).
struct Convert {
  int channels = 3;
};

using kernels::Colour;

// Image.point. 256 values for all channels, or 256 for each.
struct Lookup {
  std::vector<uint8_t> table;
};

// ImageOps' functions of these names. posterization() throws Declined unless 0 <= bits <= 8.
Lookup inversion();
Lookup solarization(double threshold);
Lookup posterization(int bits);

enum class Enhancement : uint8_t { kBrightness, kContrast, kColour, kSharpness };

// ImageEnhance. A factor of 1 changes nothing.
struct Enhance {
  Enhancement kind = Enhancement::kBrightness;
  double factor = 1;
};

// torchvision's adjust_hue: to HSV, add `shift` to the hue with wrap-around, and back. The round
// trip changes pixels even for a shift of 0. A gray image stays as it is.
struct ShiftHue {
  uint8_t shift = 0;
};

// For torchvision's hue_factor. Throws Declined unless -0.5 <= factor <= 0.5.
ShiftHue hue_shift(double factor);

// ImageOps.autocontrast and ImageOps.equalize, with their default arguments.
struct AutoContrast {};
struct Equalize {};

// Image.transform(size, AFFINE, matrix, filter, fillcolor=fill).
using Affine = kernels::Warp;

// ImageFilter.GaussianBlur, which is three box blurs along each axis.
struct GaussianBlur {
  double radius = 0;
};

// torchvision's gaussian_blur: a float32 convolution over a reflected border, rounded. The sides of
// `kernel` are odd, and half of each is less than the image's side. torch leaves the order of the
// sum to its back end, so a rare sample may differ from torchvision's by 1.
struct KernelBlur {
  Size kernel;
  double sigma_x = 1;
  double sigma_y = 1;
};

using PadMode = kernels::Border;

// torchvision's pad. No margin is negative.
struct Pad {
  int left = 0;
  int top = 0;
  int right = 0;
  int bottom = 0;
  PadMode mode = PadMode::kConstant;
  Colour fill{};
};

using Step = std::variant<Crop, Resize, Transpose, Convert, Lookup, Enhance, ShiftHue, AutoContrast,
                          Equalize, Affine, GaussianBlur, KernelBlur, Pad>;

// Image.rotate(degrees, filter, fillcolor=fill) of an image of `size`: anticlockwise, about the
// centre, and to the same size. Throws Declined unless `degrees` is finite.
Step rotation(Size size, double degrees, kernels::Filter filter, Colour fill);

}  // namespace feedline::image
