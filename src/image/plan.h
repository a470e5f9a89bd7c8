#pragma once

#include <cstdint>
#include <utility>
#include <variant>
#include <vector>

#include "base/geometry.h"
#include "kernels/taps.h"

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
};

struct Transpose {
  Transposition method = Transposition::kFlipLeftRight;

  // Every method is: mirror, turn upside down, swap the axes, each or not, in that order.
  [[nodiscard]] bool mirrors() const;
  [[nodiscard]] bool turns_over() const;
  [[nodiscard]] bool swaps_axes() const;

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

using Step = std::variant<Crop, Resize, Transpose, Convert>;

// What is to be done to an image of a known shape. A value: adding a step makes a new plan.
class Plan {
 public:
  // Beyond these, single-precision boxes are no longer exact, and sizes in bytes could overflow.
  static constexpr int kLongestSide = 1 << 24;
  static constexpr int64_t kMostPixels = int64_t{1} << 30;

  struct Stage {
    Step step;
    Size in_size;
  };

  Plan(Size size, int channels)
      : in_size_(size), in_channels_(channels), size_(size), channels_(channels) {}

  // Throws Declined for a step that Pillow would refuse, or whose result is empty or enormous.
  [[nodiscard]] Plan then(const Step& step) const;

  [[nodiscard]] Size in_size() const { return in_size_; }
  [[nodiscard]] int in_channels() const { return in_channels_; }
  [[nodiscard]] Size size() const { return size_; }
  [[nodiscard]] int channels() const { return channels_; }
  [[nodiscard]] const std::vector<Stage>& stages() const { return stages_; }

 private:
  void add(const Crop& crop);
  void add(const Resize& resize);
  void add(const Transpose& transpose);
  void add(const Convert& convert);
  void append(const Step& step, Size size);

  Size in_size_;
  int in_channels_;
  Size size_;
  int channels_;
  std::vector<Stage> stages_;
};

}  // namespace feedline::image
