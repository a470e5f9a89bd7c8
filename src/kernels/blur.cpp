#include "kernels/blur.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <vector>

#include "kernels/remap.h"
#include "kernels/rows.h"

namespace feedline::kernels {
namespace {

constexpr int kBoxPasses = 3;

// Of the box whose passes have the variance of the Gaussian, by Gwosdek and others (2011). Each
// rounding is Pillow's.
float box_radius(float sigma) {
  const float variance = sigma * sigma / kBoxPasses;
  const auto length = static_cast<float>(std::sqrt((12.0 * variance) + 1));
  const auto whole = static_cast<float>(std::floor((length - 1.0) / 2));
  const float next = whole + 1;
  const float missing = ((2 * whole) + 1) * ((whole * next) - (3 * variance));
  return whole + (missing / (6 * (variance - (next * next))));
}

Pixels box_down(const PixelView& in, float radius) {
  const int whole = static_cast<int>(radius);
  const auto inside = static_cast<uint32_t>(0x1p24F / ((2 * radius) + 1));
  const rows::BoxWeights weights{inside, ((1U << 24) - (((2 * whole) + 1) * inside)) / 2};
  Pixels out = Pixels::allocate(in.size(), in.channels, Layout::kPlanar);
  const int width = in.width;
  std::vector<uint32_t> sums(round_up(width, 16));
  for (int channel = 0; channel < in.channels; ++channel) {
    const auto row = [&](int y) { return in.at(0, std::clamp(y, 0, in.height - 1), channel); };
    const auto add = [&](const uint8_t* samples, uint32_t times) {
      for (int x = 0; x < width; ++x) sums[x] += times * samples[x];
    };
    // The box begins around row -1.
    std::ranges::fill(sums, 0);
    add(row(0), whole + 1);
    for (int y = 0; y < std::min(whole, in.height); ++y) add(row(y), 1);
    add(row(in.height), std::max(whole - in.height, 0));
    for (int y = 0; y < in.height; ++y) {
      rows::slide_box(row(y - whole - 1), row(y + whole), row(y + whole + 1), weights, width,
                      sums.data(), out.view.at(0, y, channel));
    }
  }
  return out;
}

// Without the tails that are too faint to move a single-precision sum.
std::vector<float> gaussian_weights(int taps, double sigma) {
  const int half = std::min(taps / 2, static_cast<int>(6.5 * sigma));
  std::vector<double> curve;
  for (int i = -half; i <= half; ++i) curve.push_back(std::exp(-0.5 * (i / sigma) * (i / sigma)));
  const double total = std::accumulate(curve.begin(), curve.end(), 0.0);
  std::vector<float> weights(curve.size());
  std::ranges::transform(curve, weights.begin(),
                         [&](double value) { return static_cast<float>(value / total); });
  return weights;
}

}  // namespace

Pixels smooth(const PixelView& in) {
  Pixels out = Pixels::allocate(in.size(), in.channels, Layout::kPlanar);
  for (int channel = 0; channel < in.channels; ++channel) {
    for (int y = 0; y < in.height; ++y) {
      const uint8_t* const from = in.at(0, y, channel);
      uint8_t* const to = out.view.at(0, y, channel);
      if (y == 0 || y == in.height - 1 || in.width < 3) {
        std::memcpy(to, from, in.width);
        continue;
      }
      // What spills from the end of this row lands on one that is still to be written.
      rows::smooth(from + 1, in.y_stride, in.width - 2, to + 1);
      to[0] = from[0];
      to[in.width - 1] = from[in.width - 1];
    }
  }
  return out;
}

Pixels box_blurs(const PixelView& in, float sigma) {
  const float radius = box_radius(sigma);
  Pixels pixels{Buffer(), in};
  for (int axis = 0; axis < 2; ++axis) {
    pixels = transpose(pixels.view);
    for (int pass = 0; pass < kBoxPasses; ++pass) pixels = box_down(pixels.view, radius);
  }
  return pixels;
}

int reach_of_box_blurs(float sigma) {
  return kBoxPasses * (static_cast<int>(box_radius(sigma)) + 1);
}

Pixels gaussian_blur(const PixelView& in, Size kernel, double sigma_x, double sigma_y) {
  const std::vector<float> across = gaussian_weights(kernel.width, sigma_x);
  const std::vector<float> down = gaussian_weights(kernel.height, sigma_y);
  const Size taps{static_cast<int>(across.size()), static_cast<int>(down.size())};
  const Pixels wide = with_border(in, {taps.width / 2, taps.height / 2}, Border::kReflect);
  Pixels out = Pixels::allocate(in.size(), in.channels, Layout::kPlanar);
  std::vector<float> row(wide.view.width + 16);
  for (int channel = 0; channel < in.channels; ++channel) {
    for (int y = 0; y < in.height; ++y) {
      rows::weigh_down(wide.view.at(0, y, channel), wide.view.y_stride, down.data(), taps.height,
                       wide.view.width, row.data());
      rows::weigh_across(row.data(), across.data(), taps.width, in.width,
                         out.view.at(0, y, channel));
    }
  }
  return out;
}

}  // namespace feedline::kernels
