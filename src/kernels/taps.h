#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace feedline::kernels {

// The values are Pillow's.
enum class Filter : uint8_t {
  kNearest = 0,
  kLanczos = 1,
  kBilinear = 2,
  kBicubic = 3,
  kBox = 4,
  kHamming = 5,
};

// Whose weights a filter has. torch's are those of its uint8 `interpolate`.
enum class Weighting : uint8_t {
  kPillow,
  // With antialias. Nearest is "nearest-exact".
  kTorch,
  // Without it, for bilinear and bicubic only. Nearest is "nearest".
  kTorchAliased,
};

// One axis of a resize: the stretch [from, to) of `in_size` samples becomes `out_size` samples.
struct Axis {
  int in_size = 0;
  float from = 0;
  float to = 0;
  int out_size = 0;

  [[nodiscard]] bool changes() const {
    return out_size != in_size || from != 0 || to != static_cast<float>(out_size);
  }
};

// Pillow's weights have 22 fractional bits, and SIMD multiplies 16 bits fastest. So a weight is
// kept as high * 2^11 + low, and each part is summed apart. Nothing is lost.
inline constexpr int kWeightBits = 22;
inline constexpr int kLowBits = 11;

// The weights of two neighbouring taps: the first in the lower 16 bits of each word.
struct TapPair {
  uint32_t high = 0;
  uint32_t low = 0;
};

// The fixed-point weights for a run of outputs along one axis.
struct Taps {
  struct Output {
    int first = 0;  // Counted from `in_begin`.
    int count = 0;
    int pair_index = 0;
  };

  // The outputs read the inputs [in_begin, in_end) and no others.
  int in_begin = 0;
  int in_end = 0;
  std::vector<Output> outputs;
  std::vector<TapPair> pairs;
  // Set if each weight fits 16 bits, as torch's do. It is then the low part alone, and has this
  // many fractional bits.
  std::optional<int> short_bits;
};

// That library's weights, to the bit, for the outputs [begin, end) of `axis`. Requires begin < end.
Taps make_taps(const Axis& axis, Filter filter, int begin, int end,
               Weighting weighting = Weighting::kPillow);

}  // namespace feedline::kernels
