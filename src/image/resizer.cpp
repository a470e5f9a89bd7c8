#include "image/resizer.h"

#include <algorithm>
#include <utility>

#include "kernels/resample.h"
#include "kernels/store.h"

namespace feedline::image {
namespace {

Pixels readable(Pixels in) {
  if (in.view.planar() || in.view.interleaved()) return in;
  return kernels::packed(in.view, Layout::kPlanar);
}

Pixels change_height(const PixelView& in, const kernels::Taps& taps) {
  const Size size{in.width, static_cast<int>(taps.outputs.size())};
  Pixels out =
      Pixels::allocate(size, in.channels, in.planar() ? Layout::kPlanar : Layout::kInterleaved);
  kernels::resample_vertically(in, taps, out.view);
  return out;
}

}  // namespace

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

Resizer::Resizer(const Resize& resize, Size in_size, const Rect& window)
    : vertical_first_(runs_vertical_first(resize, in_size)),
      width_(window.width()),
      needed_(window) {
  const kernels::Axis x{in_size.width, resize.box.left, resize.box.right, resize.size.width};
  const kernels::Axis y{in_size.height, resize.box.top, resize.box.bottom, resize.size.height};
  if (x.changes()) {
    horizontal_ = kernels::make_taps(x, resize.filter, window.left, window.right, resize.weighting);
    quads_ = kernels::make_quads(*horizontal_);
    needed_.left = horizontal_->in_begin;
    needed_.right = horizontal_->in_end;
  }
  if (y.changes()) {
    vertical_ = kernels::make_taps(y, resize.filter, window.top, window.bottom, resize.weighting);
    needed_.top = vertical_->in_begin;
    needed_.bottom = vertical_->in_end;
  }
}

Pixels Resizer::apply(Pixels in) const {
  in = readable(std::move(in));
  if (vertical_ && vertical_first_) in = change_height(in.view, *vertical_);
  if (horizontal_) {
    Pixels out = Pixels::allocate({width_, in.view.height}, in.view.channels, Layout::kPlanar);
    change_width(in.view, out.view);
    in = std::move(out);
  }
  if (vertical_ && !vertical_first_) in = change_height(in.view, *vertical_);
  return in;
}

Pixels Resizer::apply_in_bands(const Source& source, const Rect& region, int reduction) const {
  // The height of the kernels' strips.
  constexpr int kBandRows = 32;
  Pixels out = Pixels::allocate({width_, region.height()}, source.channels(), Layout::kPlanar);
  for (int top = 0; top < region.height(); top += kBandRows) {
    const int bottom = std::min(top + kBandRows, region.height());
    const Rect band{region.left, region.top + top, region.right, region.top + bottom};
    change_width(readable(source.decode(band, reduction)).view,
                 out.view.cropped({0, top, width_, bottom}));
  }
  return vertical_ ? change_height(out.view, *vertical_) : std::move(out);
}

void Resizer::change_width(const PixelView& in, const PixelView& out) const {
  if (quads_ && in.planar()) {
    kernels::resample_horizontally(in, *quads_, out);
  } else if (horizontal_) {
    kernels::resample_horizontally(in, *horizontal_, out);
  }
}

}  // namespace feedline::image
