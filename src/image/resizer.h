#pragma once

#include <optional>

#include "base/pixels.h"
#include "image/plan.h"

namespace feedline::image {

// One window of a resize's result, and the part of the input that it depends on.
class Resizer {
 public:
  Resizer(const Resize& resize, Size in_size, const Rect& window);

  [[nodiscard]] const Rect& needed() const { return needed_; }
  // `in` holds the pixels of needed().
  [[nodiscard]] Pixels apply(Pixels in) const;

 private:
  std::optional<kernels::Taps> horizontal_;
  std::optional<kernels::Taps> vertical_;
  bool vertical_first_;
  Rect needed_;
};

}  // namespace feedline::image
