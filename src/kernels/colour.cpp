#include "kernels/colour.h"

namespace feedline::kernels {

Pixels rgb_to_gray(const PixelView& in) {
  // The BT.601 luma weights, with 16 fractional bits.
  constexpr int kRed = 19595;
  constexpr int kGreen = 38470;
  constexpr int kBlue = 7471;
  Pixels out = Pixels::allocate(in.size(), 1, Layout::kPlanar);
  const PixelView from = in;  // A local copy cannot alias the stores.
  for (int y = 0; y < from.height; ++y) {
    uint8_t* const row = out.view.at(0, y);
    for (int x = 0; x < from.width; ++x) {
      const int luma =
          (kRed * *from.at(x, y, 0)) + (kGreen * *from.at(x, y, 1)) + (kBlue * *from.at(x, y, 2));
      row[x] = static_cast<uint8_t>((luma + (1 << 15)) >> 16);
    }
  }
  return out;
}

Pixels inverted_cmyk_to_rgb(const PixelView& in) {
  Pixels out = Pixels::allocate(in.size(), 3, Layout::kPlanar);
  const PixelView from = in;
  for (int channel = 0; channel < 3; ++channel) {
    for (int y = 0; y < from.height; ++y) {
      uint8_t* const row = out.view.at(0, y, channel);
      for (int x = 0; x < from.width; ++x) {
        const int white = *from.at(x, y, 3);
        const int ink = 255 - *from.at(x, y, channel);
        row[x] = static_cast<uint8_t>(white - ((ink * white + 127) / 255));
      }
    }
  }
  return out;
}

}  // namespace feedline::kernels
