#include "image/plan.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace feedline::image {
namespace {

// False for NaN.
bool within(double value, double limit) {
  return std::abs(value) <= limit;
}

}  // namespace

Plan Plan::then(const Step& step) const {
  Plan next = *this;
  std::visit([&](const auto& each) { next.add(each); }, step);
  return next;
}

void Plan::append(const Step& step, Size size) {
  if (std::min(size.width, size.height) < 1) throw Declined("the result is empty");
  if (std::max({size.width, size.height, size_.width, size_.height}) > kLongestSide ||
      size.area() > kMostPixels) {
    throw Declined("the image is too large");
  }
  stages_.push_back({step, size_});
  size_ = size;
}

void Plan::add(const Crop& crop) {
  const Rect& rect = crop.rect;
  const auto [least, most] = std::minmax({rect.left, rect.top, rect.right, rect.bottom});
  if (least < -kLongestSide || most > kLongestSide) throw Declined("the crop is too far outside");
  if (rect != Rect::of(size_)) append(crop, rect.size());
}

void Plan::add(const Resize& resize) {
  const Box& box = resize.box;
  const Box whole = Box::of(size_);
  const bool inside = box.left >= 0 && box.left < box.right && box.right <= whole.right &&
                      box.top >= 0 && box.top < box.bottom && box.bottom <= whole.bottom;
  if (!inside) throw Declined("the box is empty or outside the image");

  const Box target = Box::of(resize.size);
  if (box.left == std::floor(box.left) && box.right - box.left == target.right &&
      box.top == std::floor(box.top) && box.bottom - box.top == target.bottom) {
    add(Crop{Rect::of(resize.size).moved(static_cast<int>(box.left), static_cast<int>(box.top))});
    return;
  }
  append(resize, resize.size);
}

void Plan::add(const Transpose& transpose) {
  append(transpose, transpose.swaps_axes() ? Size{size_.height, size_.width} : size_);
}

void Plan::add(const Convert& convert) {
  if (convert.channels != 1 && convert.channels != 3) throw Declined("neither gray nor RGB");
  if (convert.channels != channels_) append(convert, size_);
  channels_ = convert.channels;
}

void Plan::add(const Lookup& lookup) {
  const auto count = std::ssize(lookup.table);
  if (count != 256 && count != ptrdiff_t{256} * channels_) {
    throw Declined("the table does not have 256 values for each channel");
  }
  // One table for all keeps gray in one channel.
  const auto first = lookup.table.begin();
  const bool alike = std::equal(first + 256, lookup.table.end(), first);
  append(alike ? Lookup{{first, first + 256}} : lookup, size_);
}

void Plan::add(const Enhance& enhance) {
  if (!within(enhance.factor, 1e6)) throw Declined("the factor is too large");
  const bool colourless = enhance.kind == Enhancement::kColour && channels_ == 1;
  if (enhance.factor != 1 && !colourless) append(enhance, size_);
}

void Plan::add(const ShiftHue& shift) {
  if (channels_ == 3) append(shift, size_);
}

void Plan::add(const AutoContrast& stretch) {
  append(stretch, size_);
}

void Plan::add(const Equalize& equalize) {
  append(equalize, size_);
}

void Plan::add(const Affine& affine) {
  using enum kernels::Filter;
  if (affine.filter != kNearest && affine.filter != kBilinear && affine.filter != kBicubic) {
    throw Declined("a transform has no such filter");
  }
  // Every point must fit an int, and every step between two must fit Pillow's fixed point.
  const auto& m = affine.matrix;
  const double width = affine.size.width + 1.0;
  const double height = affine.size.height + 1.0;
  for (const int row : {0, 3}) {
    const double reach =
        (std::abs(m[row]) * width) + (std::abs(m[row + 1]) * height) + std::abs(m[row + 2]);
    if (!within(reach, 1 << 30) || !within(m[row], 32767) || !within(m[row + 1], 32767)) {
      throw Declined("the transform reaches too far outside");
    }
  }
  Affine step = affine;
  if (channels_ == 1) step.fill.fill(affine.fill[0]);
  append(step, step.size);
}

void Plan::add(const GaussianBlur& blur) {
  if (blur.radius < 0 || !within(blur.radius, 1e4)) {
    throw Declined("the radius is negative or too large");
  }
  if (blur.radius != 0) append(blur, size_);
}

void Plan::add(const KernelBlur& blur) {
  const auto fits = [](int taps, double sigma, int side) {
    return taps > 0 && taps % 2 == 1 && taps / 2 < side && sigma >= 1e-6 && sigma <= 1e6;
  };
  if (!fits(blur.kernel.width, blur.sigma_x, size_.width) ||
      !fits(blur.kernel.height, blur.sigma_y, size_.height)) {
    throw Declined("the kernel's size is even or too large, or its sigma is out of range");
  }
  append(blur, size_);
}

void Plan::add(const Pad& pad) {
  const auto [least, most] = std::minmax({pad.left, pad.top, pad.right, pad.bottom});
  if (least < 0 || most > kLongestSide) throw Declined("a margin is negative or too large");
  if (most == 0) return;
  Pad step = pad;
  if (channels_ == 1) step.fill.fill(pad.fill[0]);
  append(step, {size_.width + pad.left + pad.right, size_.height + pad.top + pad.bottom});
}

}  // namespace feedline::image
