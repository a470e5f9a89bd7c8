#include "kernels/tone.h"

#include <cstring>
#include <numeric>

#include "kernels/rows.h"

namespace feedline::kernels {

Histogram histogram(const PixelView& plane) {
  // Neighbours are often equal, and would wait for each other at one counter.
  std::array<Histogram, 4> parts{};
  const int width = plane.width;
  for (int y = 0; y < plane.height; ++y) {
    const uint8_t* const row = plane.at(0, y);
    int x = 0;
    for (; x + 4 <= width; x += 4) {
      for (int i = 0; i < 4; ++i) ++parts[i][row[x + i]];
    }
    for (; x < width; ++x) ++parts[0][row[x]];
  }
  for (int value = 0; value < 256; ++value) {
    parts[0][value] += parts[1][value] + parts[2][value] + parts[3][value];
  }
  return parts[0];
}

uint64_t sum(const PixelView& plane) {
  uint64_t total = 0;
  for (int y = 0; y < plane.height; ++y) {
    // A row of the longest side just fits 32 bits.
    total += std::accumulate(plane.at(0, y), plane.at(plane.width, y), uint32_t{0});
  }
  return total;
}

Pixels look_up(const PixelView& in, Bytes tables) {
  Pixels out = Pixels::allocate(in.size(), in.channels, Layout::kPlanar);
  const int width = in.width;
  for (int channel = 0; channel < in.channels; ++channel) {
    const uint8_t* const table = &tables[size_t{256} * channel % tables.size()];
    for (int y = 0; y < in.height; ++y) {
      const uint8_t* const from = in.at(0, y, channel);
      uint8_t* const to = out.view.at(0, y, channel);
      // The buffer's slack and the padding of rows take the last step's excess.
      for (int x = 0; x < width; x += 8) {
        for (int i = 0; i < 8; ++i) to[x + i] = table[from[x + i]];
      }
    }
  }
  return out;
}

Pixels blend(const PixelView& base, const PixelView& in, float factor) {
  Pixels out = Pixels::allocate(in.size(), in.channels, Layout::kPlanar);
  for (int channel = 0; channel < in.channels; ++channel) {
    for (int y = 0; y < in.height; ++y) {
      rows::blend(base.at(0, y, channel), in.at(0, y, channel), factor, in.width,
                  out.view.at(0, y, channel));
    }
  }
  return out;
}

Pixels blend(uint8_t base, const PixelView& in, float factor) {
  const Buffer row(in.width);
  std::memset(row.data(), base, row.size());
  return blend({row.data(), in.width, in.height, in.channels, 1, 0, 0}, in, factor);
}

}  // namespace feedline::kernels
