#include "kernels/remap.h"

#include <algorithm>
#include <cstring>

#include "kernels/rows.h"
#include "kernels/store.h"

namespace feedline::kernels {
namespace {

int folded(int position, int side, Border border) {
  if (position >= 0 && position < side) return position;
  if (border == Border::kConstant) return kOutside;
  if (border == Border::kEdge || side == 1) return std::clamp(position, 0, side - 1);
  const int doubled_edge = border == Border::kSymmetric ? 1 : 0;
  const int period = 2 * (side - 1 + doubled_edge);
  const int phase = ((position % period) + period) % period;
  return phase < side ? phase : period - phase - doubled_edge;
}

struct Stretch {
  int begin = 0;
  int end = 0;
};

// The longest part of a map that shows neighbours in order, and so can be copied.
Stretch longest_copy(const AxisMap& map) {
  Stretch longest;
  int begin = 0;
  for (int i = 0; i < std::ssize(map); ++i) {
    if (map[i] == kOutside) {
      begin = i + 1;
    } else if (i > begin && map[i] != map[i - 1] + 1) {
      begin = i;
    }
    if (i + 1 - begin > longest.end - longest.begin) longest = {begin, i + 1};
  }
  return longest;
}

void pick(const uint8_t* in, const int* map, Stretch part, uint8_t fill, uint8_t* out) {
  for (int x = part.begin; x < part.end; ++x) out[x] = map[x] == kOutside ? fill : in[map[x]];
}

}  // namespace

Pixels as_planar(Pixels in) {
  if (in.view.planar()) return in;
  if (in.view.y_stride == 1) return transpose(in.view.transposed());
  return packed(in.view, Layout::kPlanar);
}

AxisMap extended_axis(int begin, int end, int side, Border border) {
  AxisMap map(end - begin);
  for (int position = begin; position < end; ++position) {
    map[position - begin] = folded(position, side, border);
  }
  return map;
}

Pixels remap(const PixelView& in, const AxisMap& columns, const AxisMap& rows, const Colour& fill) {
  const Size size{static_cast<int>(columns.size()), static_cast<int>(rows.size())};
  Pixels out = Pixels::allocate(size, in.channels, Layout::kPlanar);
  const Stretch copied = longest_copy(columns);
  for (int channel = 0; channel < in.channels; ++channel) {
    for (int y = 0; y < size.height; ++y) {
      uint8_t* const to = out.view.at(0, y, channel);
      if (rows[y] == kOutside || copied.end == 0) {
        std::memset(to, fill[channel], size.width);
        continue;
      }
      const uint8_t* const from = in.at(0, rows[y], channel);
      pick(from, columns.data(), {0, copied.begin}, fill[channel], to);
      std::memcpy(to + copied.begin, from + columns[copied.begin], copied.end - copied.begin);
      pick(from, columns.data(), {copied.end, size.width}, fill[channel], to);
    }
  }
  return out;
}

Pixels with_border(const PixelView& in, Size margin, Border border) {
  return remap(in, extended_axis(-margin.width, in.width + margin.width, in.width, border),
               extended_axis(-margin.height, in.height + margin.height, in.height, border), {});
}

Pixels transpose(const PixelView& in) {
  Pixels out = Pixels::allocate({in.height, in.width}, in.channels, Layout::kPlanar);
  for (int channel = 0; channel < in.channels; ++channel) {
    for (int y = 0; y < in.height; y += 16) {
      std::array<const uint8_t*, 16> strip{};
      for (int i = 0; i < 16; ++i) strip[i] = in.at(0, std::min(y + i, in.height - 1), channel);
      rows::transpose(strip, in.width, out.view.at(y, 0, channel), out.view.y_stride);
    }
  }
  return out;
}

}  // namespace feedline::kernels
