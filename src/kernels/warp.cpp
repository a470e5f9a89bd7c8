#include "kernels/warp.h"

#include <cmath>
#include <cstring>
#include <utility>
#include <vector>

#include "kernels/rows.h"
#include "kernels/store.h"

namespace feedline::kernels {
namespace {

// For the nearest sample, Pillow finds each point by adding a step to the one before, and so
// gathers rounding errors. It has three ways, which these follow: a map for each axis if nothing
// turns or shears, fixed point if the corners fit it, and double precision otherwise.

int whole_part(double position) {
  return position < 0 ? kOutside : static_cast<int>(position);
}

int whole_part(uint32_t fixed_point) {
  return static_cast<int32_t>(fixed_point) >> 16;
}

uint32_t to_fixed_point(double value) {
  return static_cast<uint32_t>(static_cast<int64_t>(std::floor((value * 65536) + 0.5)));
}

bool fits_fixed_point(const Warp& how) {
  const auto& m = how.matrix;
  for (const int x : {0, how.size.width}) {
    for (const int y : {0, how.size.height}) {
      for (const int i : {0, 3}) {
        if (std::abs((x * m[i]) + (y * m[i + 1]) + m[i + 2]) >= 32768) return false;
      }
    }
  }
  return true;
}

AxisMap stepped_axis(double step, double offset, int begin, int end, int side) {
  AxisMap map;
  double position = offset + (step * 0.5);
  for (int i = 0; i < end; ++i, position += step) {
    if (i >= begin) map.push_back(position < side ? whole_part(position) : kOutside);
  }
  return map;
}

// `m` is the matrix, with the middle of the first pixel in place of the offsets. A pixel moves as
// four bytes, and the next one overwrites the excess.
template <typename Number>
Pixels step_through(const PixelView& view, std::array<Number, 6> m, Colour fill, Rect window) {
  const Pixels copy = view.interleaved() ? Pixels{} : packed(view, Layout::kInterleaved);
  const PixelView in = view.interleaved() ? view : copy.view;
  const std::array<uint8_t, 4> outside{fill[0], fill[1], fill[2]};
  Pixels out = Pixels::allocate(window.size(), in.channels, Layout::kInterleaved);
  for (int row = 0; row < window.bottom; ++row, m[2] += m[1], m[5] += m[4]) {
    if (row < window.top) continue;
    uint8_t* to = out.view.at(0, row - window.top);
    const uint8_t* const end = out.view.at(window.width(), row - window.top);
    Number x = m[2];
    Number y = m[5];
    for (int column = 0; column < window.left; ++column) x += m[0], y += m[3];
    for (; to != end; to += in.x_stride, x += m[0], y += m[3]) {
      const auto in_x = static_cast<unsigned>(whole_part(x));
      const auto in_y = static_cast<unsigned>(whole_part(y));
      if (in_x < static_cast<unsigned>(in.width) && in_y < static_cast<unsigned>(in.height)) {
        std::memcpy(to, in.data + (in_x * in.x_stride) + (in_y * in.y_stride), 4);
      } else {
        std::memcpy(to, outside.data(), 4);
      }
    }
  }
  return out;
}

Pixels pick_nearest(const PixelView& in, const Warp& how, const Rect& window) {
  std::array<double, 6> m = how.matrix;
  if (m[1] == 0 && m[3] == 0) {
    return remap(as_planar({{}, in}).view,
                 stepped_axis(m[0], m[2], window.left, window.right, in.width),
                 stepped_axis(m[4], m[5], window.top, window.bottom, in.height), how.fill);
  }
  if (!fits_fixed_point(how)) {
    for (const int i : {0, 3}) m[i + 2] = m[i + 2] + (m[i + 1] * 0.5) + (m[i] * 0.5);
    return step_through(in, m, how.fill, window);
  }
  for (const int i : {0, 3}) m[i + 2] = m[i + 2] + (m[i] * 0.5) + (m[i + 1] * 0.5);
  std::array<uint32_t, 6> fixed{};
  for (int i = 0; i < 6; ++i) fixed[i] = to_fixed_point(m[i]);
  return step_through(in, fixed, how.fill, window);
}

// Whether one row of a matrix takes the middles of pixels to middles, as in a shear or a shift
// along the other axis. Interpolating across that axis then changes nothing.
bool keeps_middles(double along, double across, double offset) {
  return along == 1 && across == 0 && offset == std::floor(offset);
}

Pixels interpolate(const PixelView& in, const Warp& how, const Rect& window, bool on_rows) {
  constexpr int kMargin = rows::Sampling::kMargin;
  const Pixels wide = with_border(in, {kMargin, kMargin}, Border::kEdge);
  const rows::Sampling sampling{wide.view.at(kMargin, kMargin),
                                wide.view.y_stride,
                                wide.view.channel_stride,
                                in.channels,
                                in.width,
                                in.height,
                                how.filter == Filter::kBicubic,
                                on_rows};
  // Room for the last vector, which starts anywhere.
  Pixels out =
      Pixels::allocate({window.width() + 7, window.height()}, in.channels, Layout::kPlanar);
  out.view.width = window.width();
  const auto& m = how.matrix;
  for (int row = 0; row < window.height(); ++row) {
    const double middle = window.top + row + 0.5;
    const rows::Track x{m[0], m[1] * middle, m[2]};
    const rows::Track y{m[3], m[4] * middle, m[5]};
    const auto outside = [&](int column) {
      const double in_x = x.at(window.left + column);
      const double in_y = y.at(window.left + column);
      return in_x < 0 || in_x >= in.width || in_y < 0 || in_y >= in.height;
    };
    // A line enters and leaves the image once.
    int begin = 0;
    int end = window.width();
    while (begin < end && outside(begin)) ++begin;
    while (begin < end && outside(end - 1)) --end;

    rows::OutChannels to{};
    for (int channel = 0; channel < in.channels; ++channel) {
      to[channel] = out.view.at(begin, row, channel);
    }
    rows::interpolate(sampling, x, y, window.left + begin, end - begin, to);
    for (int channel = 0; channel < in.channels; ++channel) {
      std::memset(out.view.at(0, row, channel), how.fill[channel], begin);
      std::memset(out.view.at(end, row, channel), how.fill[channel], window.width() - end);
    }
  }
  return out;
}

}  // namespace

Pixels warp(const PixelView& in, const Warp& how, const Rect& window) {
  if (how.filter == Filter::kNearest) return pick_nearest(in, how, window);
  const Pixels planar = as_planar({{}, in});
  const auto& m = how.matrix;
  const bool on_rows = keeps_middles(m[4], m[3], m[5]);
  if (on_rows || !keeps_middles(m[0], m[1], m[2])) {
    return interpolate(planar.view, how, window, on_rows);
  }

  // Only columns are interpolated, and rows are far cheaper to read.
  Warp turned = how;
  turned.matrix = {m[4], m[3], m[5], m[1], m[0], m[2]};
  const Rect turned_window{window.top, window.left, window.bottom, window.right};
  return transpose(interpolate(transpose(planar.view).view, turned, turned_window, true).view);
}

}  // namespace feedline::kernels
