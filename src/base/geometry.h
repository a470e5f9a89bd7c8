#pragma once

#include <algorithm>
#include <cstdint>

namespace feedline {

struct Size {
  int width = 0;
  int height = 0;

  [[nodiscard]] int64_t area() const { return int64_t{width} * height; }
  bool operator==(const Size&) const = default;
};

// Whole pixels. `right` and `bottom` are exclusive, as in Pillow.
struct Rect {
  int left = 0;
  int top = 0;
  int right = 0;
  int bottom = 0;

  static Rect of(Size size) { return {0, 0, size.width, size.height}; }

  [[nodiscard]] int width() const { return right - left; }
  [[nodiscard]] int height() const { return bottom - top; }
  [[nodiscard]] Size size() const { return {width(), height()}; }
  [[nodiscard]] bool empty() const { return right <= left || bottom <= top; }
  [[nodiscard]] Rect moved(int dx, int dy) const {
    return {left + dx, top + dy, right + dx, bottom + dy};
  }
  [[nodiscard]] Rect clipped(const Rect& to) const {
    return {std::max(left, to.left), std::max(top, to.top), std::min(right, to.right),
            std::min(bottom, to.bottom)};
  }
  bool operator==(const Rect&) const = default;
};

// Fractional pixels. Single precision on purpose: Pillow rounds a resize's box to it.
struct Box {
  float left = 0;
  float top = 0;
  float right = 0;
  float bottom = 0;

  static Box of(Size size) {
    return {0, 0, static_cast<float>(size.width), static_cast<float>(size.height)};
  }
};

template <typename T>
constexpr T divide_up(T value, T divisor) {
  return (value + divisor - 1) / divisor;
}

template <typename T>
constexpr T round_up(T value, T multiple) {
  return divide_up(value, multiple) * multiple;
}

}  // namespace feedline
