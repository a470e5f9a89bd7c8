#pragma once

#include <optional>

#include "base/pixels.h"
#include "image/plan.h"
#include "image/source.h"
#include "kernels/quads.h"

namespace feedline::image {

bool runs_vertical_first(const Resize& resize, Size in);

// One window of a resize's result, and the part of the input that it depends on.
class Resizer {
 public:
  Resizer(const Resize& resize, Size in_size, const Rect& window);

  [[nodiscard]] const Rect& needed() const { return needed_; }
  // `in` holds the pixels of needed().
  [[nodiscard]] Pixels apply(Pixels in) const;

  [[nodiscard]] bool starts_with_width() const { return horizontal_ && !vertical_first_; }
  // The same as apply() of the decoded needed(), whose bands never leave the cache. Requires
  // starts_with_width(). `region` is where needed() lies in the source.
  [[nodiscard]] Pixels apply_in_bands(const Source& source, const Rect& region,
                                      int reduction) const;

 private:
  void change_width(const PixelView& in, const PixelView& out) const;

  std::optional<kernels::Taps> horizontal_;
  // The same, where they can be arranged so.
  std::optional<kernels::Quads> quads_;
  std::optional<kernels::Taps> vertical_;
  bool vertical_first_;
  int width_;
  Rect needed_;
};

}  // namespace feedline::image
