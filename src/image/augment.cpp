#include "image/augment.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>

#include "kernels/blur.h"
#include "kernels/colour.h"
#include "kernels/tone.h"

namespace feedline::image {
namespace {

using kernels::Histogram;
using Table = std::span<uint8_t, 256>;

uint8_t mean_gray(const PixelView& in) {
  const uint64_t sum = kernels::sum(in.channels == 1 ? in : kernels::rgb_to_gray(in).view);
  const double mean = static_cast<double>(sum) / static_cast<double>(in.size().area());
  return static_cast<uint8_t>(std::lround(mean));
}

// These two get a table that changes nothing, and the darkest and brightest values present.

void stretch(const Histogram& /*counts*/, int darkest, int brightest, Table table) {
  const double scale = 255.0 / (brightest - darkest);
  for (int value = darkest; value <= brightest; ++value) {
    table[value] = static_cast<uint8_t>((value * scale) - (darkest * scale));
  }
}

void flatten(const Histogram& counts, int darkest, int brightest, Table table) {
  const uint32_t per_level = std::accumulate(counts.begin(), &counts[brightest], 0U) / 255;
  if (per_level == 0) return;
  uint32_t darker = per_level / 2;
  for (int value = darkest; value <= brightest; ++value) {
    table[value] = static_cast<uint8_t>(std::min(darker / per_level, 255U));
    darker += counts[value];
  }
}

Pixels by_histogram(const PixelView& in, void (*fill_in)(const Histogram&, int, int, Table)) {
  std::array<uint8_t, 768> tables{};
  for (int channel = 0; channel < in.channels; ++channel) {
    const Table table(&tables[size_t{256} * channel], 256);
    std::iota(table.begin(), table.end(), 0);
    const Histogram counts = kernels::histogram(in.plane(channel));
    int darkest = 0;
    int brightest = 255;
    while (counts[darkest] == 0) ++darkest;
    while (counts[brightest] == 0) --brightest;
    if (darkest < brightest) fill_in(counts, darkest, brightest, table);
  }
  return kernels::look_up(in, tables);
}

Pixels widened(Pixels in) {
  if (in.view.channels == 1) in.view = in.view.repeated(3);
  return in;
}

}  // namespace

Pixels widened_for(Pixels in, const Colour& fill) {
  return fill[0] == fill[1] && fill[1] == fill[2] ? std::move(in) : widened(std::move(in));
}

Pixels filtered(const Lookup& step, Pixels in) {
  if (step.table.size() > 256) in = widened(std::move(in));
  return kernels::look_up(in.view, step.table);
}

Pixels filtered(const Enhance& step, Pixels in) {
  const auto factor = static_cast<float>(step.factor);
  switch (step.kind) {
    case Enhancement::kBrightness:
      return kernels::blend(0, in.view, factor);
    case Enhancement::kContrast:
      return kernels::blend(mean_gray(in.view), in.view, factor);
    case Enhancement::kSharpness:
      return kernels::blend(kernels::smooth(in.view).view, in.view, factor);
    case Enhancement::kColour:
      break;
  }
  if (in.view.channels == 1) return in;
  return kernels::blend(kernels::rgb_to_gray(in.view).view.repeated(3), in.view, factor);
}

Pixels filtered(const ShiftHue& step, Pixels in) {
  return in.view.channels == 1 ? std::move(in) : kernels::shift_hue(in.view, step.shift);
}

Pixels filtered(const AutoContrast& /*step*/, Pixels in) {
  return by_histogram(in.view, stretch);
}

Pixels filtered(const Equalize& /*step*/, Pixels in) {
  return by_histogram(in.view, flatten);
}

Pixels filtered(const GaussianBlur& step, Pixels in) {
  return kernels::box_blurs(in.view, static_cast<float>(step.radius));
}

Pixels filtered(const KernelBlur& step, Pixels in) {
  return kernels::gaussian_blur(in.view, step.kernel, step.sigma_x, step.sigma_y);
}

Size reach(const Lookup& /*step*/) {
  return {};
}

Size reach(const Enhance& step) {
  if (step.kind == Enhancement::kContrast) return kEverywhere;
  return step.kind == Enhancement::kSharpness ? Size{1, 1} : Size{};
}

Size reach(const ShiftHue& /*step*/) {
  return {};
}

Size reach(const AutoContrast& /*step*/) {
  return kEverywhere;
}

Size reach(const Equalize& /*step*/) {
  return kEverywhere;
}

Size reach(const GaussianBlur& step) {
  const int samples = kernels::reach_of_box_blurs(static_cast<float>(step.radius));
  return {samples, samples};
}

Size reach(const KernelBlur& step) {
  return {step.kernel.width / 2, step.kernel.height / 2};
}

}  // namespace feedline::image
