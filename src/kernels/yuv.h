#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "base/pixels.h"

// Video's samples. These read up to 32 bytes past the end of a row, and write up to the next
// multiple of 32.
namespace feedline::kernels {

// The arithmetic is that of swscale on x86: samples have 3 fractional bits and factors 13, and each
// product is cut to a whole number before the sum.
struct YuvMatrix {
  int16_t luma_offset = 0;
  int16_t luma = 0;
  int16_t red_from_v = 0;
  int16_t green_from_u = 0;
  int16_t green_from_v = 0;
  int16_t blue_from_u = 0;
};

struct YuvPlanes {
  std::array<const uint8_t*, 3> data{};
  std::array<ptrdiff_t, 3> strides{};
  // Whether two pixels share their chroma.
  bool paired_columns = false;
  bool paired_rows = false;
};

// `out` is planar. Paired rows need paired columns, and come in an even number.
void yuv_to_rgb(const YuvPlanes& in, const YuvMatrix& matrix, const PixelView& out);

// The means of `count` squares of 2 by 2.
void halve(const uint8_t* in, ptrdiff_t y_stride, int count, uint8_t* out);

// From 9 to 16 bits to 8. With `stretched`, the highest value stands for 255 and not nearly 256.
void narrow(const uint16_t* in, int bits, bool stretched, int count, uint8_t* out);

}  // namespace feedline::kernels
