#include "image/plan.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace feedline::image {

using enum Transposition;

bool Transpose::mirrors() const {
  return method == kFlipLeftRight || method == kRotate90 || method == kRotate180 ||
         method == kTransverse;
}

bool Transpose::turns_over() const {
  return method == kFlipTopBottom || method == kRotate180 || method == kRotate270 ||
         method == kTransverse;
}

bool Transpose::swaps_axes() const {
  return method != kFlipLeftRight && method != kFlipTopBottom && method != kRotate180;
}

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

}  // namespace feedline::image
