#pragma once

#include <cstdint>
#include <vector>

#include "base/geometry.h"
#include "image/steps.h"

namespace feedline::image {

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
  void add(const Lookup& lookup);
  void add(const Enhance& enhance);
  void add(const ShiftHue& shift);
  void add(const AutoContrast& stretch);
  void add(const Equalize& equalize);
  void add(const Affine& affine);
  void add(const GaussianBlur& blur);
  void add(const KernelBlur& blur);
  void add(const Pad& pad);
  void append(const Step& step, Size size);

  Size in_size_;
  int in_channels_;
  Size size_;
  int channels_;
  std::vector<Stage> stages_;
};

}  // namespace feedline::image
