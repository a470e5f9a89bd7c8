#include "image/resizer.h"

#include <utility>

#include "kernels/resample.h"
#include "kernels/store.h"

namespace feedline::image {
namespace {

bool runs_vertical_first(const Resize& resize, Size in) {
  const int64_t rows_lost = in.height - resize.size.height;
  const int64_t columns_lost = in.width - resize.size.width;
  switch (resize.order) {
    case PassOrder::kVerticalIfVeryTall:
      return rows_lost > 0 && in.height > int64_t{100} * in.width;
    case PassOrder::kVerticalIfShrinking:
      return rows_lost > 0 && rows_lost > 2 * columns_lost;
    case PassOrder::kHorizontalFirst:
      break;
  }
  return false;
}

Pixels change_width(const PixelView& in, const kernels::Taps& taps) {
  const Size size{static_cast<int>(taps.outputs.size()), in.height};
  Pixels out = Pixels::allocate(size, in.channels, Layout::kPlanar);
  kernels::resample_horizontally(in, taps, out.view);
  return out;
}

Pixels change_height(const PixelView& in, const kernels::Taps& taps) {
  const Size size{in.width, static_cast<int>(taps.outputs.size())};
  Pixels out =
      Pixels::allocate(size, in.channels, in.planar() ? Layout::kPlanar : Layout::kInterleaved);
  kernels::resample_vertically(in, taps, out.view);
  return out;
}

}  // namespace

Resizer::Resizer(const Resize& resize, Size in_size, const Rect& window)
    : vertical_first_(runs_vertical_first(resize, in_size)), needed_(window) {
  const kernels::Axis x{in_size.width, resize.box.left, resize.box.right, resize.size.width};
  const kernels::Axis y{in_size.height, resize.box.top, resize.box.bottom, resize.size.height};
  if (x.changes()) {
    horizontal_ = kernels::make_taps(x, resize.filter, window.left, window.right);
    needed_.left = horizontal_->in_begin;
    needed_.right = horizontal_->in_end;
  }
  if (y.changes()) {
    vertical_ = kernels::make_taps(y, resize.filter, window.top, window.bottom);
    needed_.top = vertical_->in_begin;
    needed_.bottom = vertical_->in_end;
  }
}

Pixels Resizer::apply(Pixels in) const {
  if (!in.view.planar() && !in.view.interleaved()) in = kernels::packed(in.view, Layout::kPlanar);
  if (vertical_ && vertical_first_) in = change_height(in.view, *vertical_);
  if (horizontal_) in = change_width(in.view, *horizontal_);
  if (vertical_ && !vertical_first_) in = change_height(in.view, *vertical_);
  return in;
}

}  // namespace feedline::image
