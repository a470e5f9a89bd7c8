#pragma once

#include <cstdint>
#include <vector>

#include "base/pixels.h"
#include "recipe/op.h"

namespace feedline::recipe {

// A dense tensor of one image.
struct Values {
  void* data = nullptr;
  Size size;
  int channels = 3;
  size_t value_bytes = 1;
  Layout layout = Layout::kPlanar;
};

// RandomErasing, torchvision's and timm's. It works on finished values, and only copies them from
// `palette`, so it need not know their type.
struct Erasing {
  enum class Fill : uint8_t {
    kConstant,  // The palette has one value, or one for each channel.
    kColour,    // The palette has kNoiseLevels values. One is drawn for each channel.
    kNoise,     // The same, and one is drawn for each channel of each pixel.
  };
  // The normal distribution's quantiles at this many even steps reach 4.3 deviations out, and a
  // look-up costs a fraction of a logarithm and a cosine.
  static constexpr size_t kNoiseLevels = size_t{1} << 16;

  struct Patch {
    Rect rect;
    uint64_t key = 0;
  };

  double probability = 0;
  Range area;
  Range aspect;
  int least_count = 1;
  int most_count = 1;
  Fill fill = Fill::kConstant;
  std::vector<uint8_t> palette;

  // Throws Declined if the palette does not suit the image.
  [[nodiscard]] std::vector<Patch> draw(Draft& draft, size_t value_bytes) const;
  void paint(const Patch& patch, const Values& out) const;
};

}  // namespace feedline::recipe
