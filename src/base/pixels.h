#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "base/buffer.h"
#include "base/geometry.h"

namespace feedline {

enum class Layout : uint8_t { kPlanar, kInterleaved };

// 8-bit samples somewhere inside a Buffer. Strides are in bytes and may be negative or zero, so
// crops, flips, transposes and gray seen as RGB move no pixel.
struct PixelView {
  uint8_t* data = nullptr;
  int width = 0;
  int height = 0;
  int channels = 0;
  ptrdiff_t x_stride = 0;
  ptrdiff_t y_stride = 0;
  ptrdiff_t channel_stride = 0;

  [[nodiscard]] Size size() const { return {width, height}; }
  [[nodiscard]] uint8_t* at(int x, int y, int channel = 0) const {
    return data + (x * x_stride) + (y * y_stride) + (channel * channel_stride);
  }
  // Each channel's row is a run of bytes.
  [[nodiscard]] bool planar() const { return x_stride == 1; }
  // Each row is one run of whole pixels.
  [[nodiscard]] bool interleaved() const {
    return x_stride == channels && (channels == 1 || channel_stride == 1);
  }

  [[nodiscard]] PixelView cropped(const Rect& to) const {
    return {at(to.left, to.top), to.width(), to.height(), channels, x_stride, y_stride,
            channel_stride};
  }
  [[nodiscard]] PixelView mirrored() const {
    return {at(width - 1, 0), width, height, channels, -x_stride, y_stride, channel_stride};
  }
  [[nodiscard]] PixelView upside_down() const {
    return {at(0, height - 1), width, height, channels, x_stride, -y_stride, channel_stride};
  }
  [[nodiscard]] PixelView transposed() const {
    return {data, height, width, channels, y_stride, x_stride, channel_stride};
  }
  [[nodiscard]] PixelView plane(int channel) const {
    return {at(0, 0, channel), width, height, 1, x_stride, y_stride, 0};
  }
  // Requires one channel.
  [[nodiscard]] PixelView repeated(int count) const {
    return {data, width, height, count, x_stride, y_stride, 0};
  }
};

// A view with the memory behind it. `buffer` is empty when the view borrows from elsewhere.
struct Pixels {
  // Rows are padded to this, so that a kernel's last vector spills into no other row.
  static constexpr ptrdiff_t kRowMultiple = 32;

  Buffer buffer;
  PixelView view;

  static Pixels allocate(Size size, int channels, Layout layout) {
    const bool planar = layout == Layout::kPlanar;
    const ptrdiff_t x_stride = planar ? 1 : channels;
    const ptrdiff_t y_stride = round_up(size.width * x_stride, kRowMultiple);
    const ptrdiff_t plane_bytes = y_stride * size.height;
    Buffer buffer = Buffer::scratch(static_cast<size_t>(plane_bytes * (planar ? channels : 1)));
    const PixelView view{
        buffer.data(),           size.width, size.height, channels, x_stride, y_stride,
        planar ? plane_bytes : 1};
    return {std::move(buffer), view};
  }
};

}  // namespace feedline
