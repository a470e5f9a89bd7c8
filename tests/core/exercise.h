#pragma once

#include <random>
#include <vector>

#include "base/digest.h"
#include "base/error.h"
#include "image/open.h"
#include "image/render.h"

namespace feedline {

// Opens any bytes and renders a part of them that they themselves choose. True if that succeeded.
// Under the sanitizers, whatever else goes wrong ends the process.
inline bool exercise_decoders(Bytes bytes) {
  std::minstd_rand random(digest(bytes));
  const auto below = [&](int bound) { return static_cast<int>(random() % bound); };
  try {
    const auto source = image::open(Buffer::copy_of(bytes), 1 << 18);
    const Size size = source->size();
    const int left = below(size.width);
    const int top = below(size.height);
    const Rect rect{left, top, left + 1 + below(size.width - left),
                    top + 1 + below(size.height - top)};
    const image::Plan plan =
        image::Plan(size, source->channels())
            .then(image::Crop{rect})
            .then(image::Transpose{static_cast<image::Transposition>(below(7))});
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
