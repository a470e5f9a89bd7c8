#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

// The inner loops of augmentation. They share one file because each Highway file is compiled for
// every target. Unless one says otherwise, it works on `count` samples, reads whole vectors from
// inside a Buffer, and writes up to the next multiple of 16.
namespace feedline::kernels::rows {

using Channels = std::array<const uint8_t*, 3>;
using OutChannels = std::array<uint8_t*, 3>;

// Pillow's convert("L").
void luma(const Channels& in, int count, uint8_t* out);

// Pillow's blend(): from `base` at factor 0 to `in` at factor 1, and beyond.
void blend(const uint8_t* base, const uint8_t* in, float factor, int count, uint8_t* out);

// Pillow's SMOOTH filter at in[0], in[1], ... Reads one sample beyond these on every side.
void smooth(const uint8_t* in, ptrdiff_t y_stride, int count, uint8_t* out);

// Where the hue of a colour lies in a table of hues: only the differences of its channels matter.
constexpr int hue_index(int red_less_green, int green_less_blue) {
  return ((red_less_green + 255) << 9) + green_less_blue + 255;
}
// Pillow's way to HSV and back. `hues` has three spare bytes at its end.
void shift_hue(const Channels& in, const uint8_t* hues, uint8_t shift, int count,
               const OutChannels& out);

// A box with a fraction of a sample at each end. The weights have 24 fractional bits.
struct BoxWeights {
  uint32_t inside = 0;
  uint32_t end = 0;
};
// Moves a box down by one row. In `sums`, `entering` replaces `leaving`, which becomes the upper
// end.
void slide_box(const uint8_t* leaving, const uint8_t* entering, const uint8_t* lower_end,
               BoxWeights weights, int count, uint32_t* sums, uint8_t* out);

// out[x] is the sum of weights[i] * in[x + i * y_stride].
void weigh_down(const uint8_t* in, ptrdiff_t y_stride, const float* weights, int taps, int count,
                float* out);
// out[x] is the sum of weights[i] * in[x + i], rounded.
void weigh_across(const float* in, const float* weights, int taps, int count, uint8_t* out);

// Writes `count` rows of 16 samples: the columns of the 16 rows of `in`.
void transpose(const std::array<const uint8_t*, 16>& in, int count, uint8_t* out,
               ptrdiff_t out_y_stride);

// One coordinate of the points that a row of an affine transform shows.
struct Track {
  double step = 0;
  double row_term = 0;
  double offset = 0;

  // The order of these operations is Pillow's.
  [[nodiscard]] double at(int x) const { return (step * (x + 0.5)) + row_term + offset; }
};

struct Sampling {
  // Planar, with its edge repeated kMargin times all round. `origin` is the image's own corner.
  static constexpr int kMargin = 2;
  const uint8_t* origin = nullptr;
  ptrdiff_t y_stride = 0;
  ptrdiff_t channel_stride = 0;
  int channels = 0;
  int width = 0;
  int height = 0;

  bool cubic = false;
  // Every point lies at the middle of a row, so no other row counts.
  bool on_rows = false;
};
// Pillow's bilinear or bicubic samples at the points `first`, `first` + 1, ... A point outside the
// image gives an arbitrary value. Writes up to 7 samples past `count`.
void interpolate(const Sampling& in, const Track& x, const Track& y, int first, int count,
                 const OutChannels& out);

}  // namespace feedline::kernels::rows
