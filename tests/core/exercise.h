#pragma once

#include <array>
#include <random>
#include <vector>

#include "base/digest.h"
#include "base/error.h"
#include "exercise_scan.h"
#include "image/open.h"
#include "image/render.h"

namespace feedline {

// Some step of augmentation, with small parameters. `below(n)` draws from [0, n).
template <typename Below>
image::Step some_augmentation(Size size, const Below& below) {
  using namespace image;
  const auto fraction = [&] { return (below(33) - 16) / 8.0; };
  const auto filter = std::array{kernels::Filter::kNearest, kernels::Filter::kBilinear,
                                 kernels::Filter::kBicubic}[below(3)];
  const Colour fill{0, static_cast<uint8_t>(below(2)), 0};
  const Size other{1 + below(40), 1 + below(40)};
  const std::array<Step, 13> steps{
      solarization(below(256)),
      Enhance{static_cast<Enhancement>(below(4)), fraction()},
      hue_shift(fraction() / 4),
      AutoContrast{},
      Equalize{},
      rotation(size, below(24) * 15, filter, fill),
      Affine{other, {1, fraction(), fraction(), 0, 1, 0}, filter, fill},
      Affine{other, {1, 0, 0, fraction(), 1, fraction()}, filter, fill},
      Affine{other, {fraction(), 0, fraction(), 0, fraction(), fraction()}, filter, fill},
      GaussianBlur{below(100) / 8.0},
      KernelBlur{{1 + (2 * below(size.width)), 1 + (2 * below(size.height))}, 0.5, 2},
      Pad{below(9), below(9), below(40), below(40), static_cast<PadMode>(below(4)), fill},
      Transpose{static_cast<Transposition>(below(7))}};
  return steps.at(below(steps.size()));
}

// Opens any bytes and renders a part of them that they themselves choose. True if that succeeded.
// Under the sanitizers, whatever else goes wrong ends the process.
inline bool exercise_decoders(Bytes bytes) {
  exercise_headers(bytes);
  std::minstd_rand random(digest(bytes));
  const auto below = [&](int bound) { return static_cast<int>(random() % bound); };
  try {
    const auto source = image::open(Buffer::copy_of(bytes), 1 << 18);
    const Size size = source->size();
    const int left = below(size.width);
    const int top = below(size.height);
    const Rect rect{left, top, left + 1 + below(size.width - left),
                    top + 1 + below(size.height - top)};
    image::Plan plan = image::Plan(size, source->channels())
                           .then(image::Crop{rect})
                           .then(image::Transpose{static_cast<image::Transposition>(below(7))});
    for (int count = below(3); count > 0; --count) {
      plan = plan.then(some_augmentation(plan.size(), below));
    }
    const Size target{1 + below(20), 1 + below(20)};
    std::vector<uint8_t> out(target.area() * plan.channels());
    const auto filter = static_cast<kernels::Filter>(below(6));
    image::render(*source, plan.then(image::Resize{target, filter, Box::of(plan.size())}),
                  static_cast<image::Precision>(below(2)), {out.data(), Layout::kPlanar, {}});
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace feedline
