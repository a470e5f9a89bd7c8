#include "video/raster.h"

#include <algorithm>
#include <utility>

#include "base/digest.h"
#include "kernels/yuv.h"

namespace feedline::video {
namespace {

int sample_bytes(const Raster& raster) {
  return raster.format.bits > 8 ? 2 : 1;
}

Plane new_plane(int row_bytes, int rows, Buffer& buffer) {
  Pixels pixels = Pixels::allocate({row_bytes, rows}, 1, Layout::kPlanar);
  buffer = std::move(pixels.buffer);
  return {pixels.view.data, pixels.view.y_stride, row_bytes, rows};
}

template <typename Sample>
Plane turned_plane(const Plane& in, const image::Transpose& turn, Buffer& buffer) {
  constexpr int kBytes = sizeof(Sample);
  constexpr int kTile = 16;
  const PixelView from =
      turn.applied({in.data, in.row_bytes / kBytes, in.rows, 1, kBytes, in.stride, 0});
  const Plane out = new_plane(from.width * kBytes, from.height, buffer);
  for (int left = 0; left < from.width; left += kTile) {
    const int count = std::min(kTile, from.width - left);
    for (int y = 0; y < from.height; ++y) {
      auto* const to = reinterpret_cast<Sample*>(out.data + (y * out.stride)) + left;
      const uint8_t* const first = from.at(left, y);
      for (int x = 0; x < count; ++x) {
        to[x] = *reinterpret_cast<const Sample*>(first + (x * from.x_stride));
      }
    }
  }
  return out;
}

Plane narrowed_plane(const Plane& in, const Raster& raster, bool luma, Buffer& buffer) {
  const Plane out = new_plane(in.row_bytes / 2, in.rows, buffer);
  for (int y = 0; y < in.rows; ++y) {
    kernels::narrow(reinterpret_cast<const uint16_t*>(in.data + (y * in.stride)),
                    raster.format.bits, luma && raster.full_range, out.row_bytes,
                    out.data + (y * out.stride));
  }
  return out;
}

// `in` may lie in `buffer`.
Plane halved_plane(const Plane& in, Buffer& buffer) {
  const Buffer old = std::move(buffer);
  const Plane out = new_plane(in.row_bytes / 2, in.rows / 2, buffer);
  for (int y = 0; y < out.rows; ++y) {
    kernels::halve(in.data + (in.stride * 2 * y), in.stride, out.row_bytes,
                   out.data + (y * out.stride));
  }
  return out;
}

}  // namespace

uint64_t digest_of(const Raster& raster) {
  uint64_t all = 0;
  for (const Plane& plane : raster.planes) {
    for (int y = 0; y < plane.rows; ++y) {
      all = digest({plane.data + (y * plane.stride), static_cast<size_t>(plane.row_bytes)}, all);
    }
  }
  return all;
}

Raster cropped(const Raster& raster, const Rect& region) {
  Raster out = raster;
  out.size = region.size();
  for (int at = 0; at < 3; ++at) {
    const int shift_x = at == 0 ? 0 : raster.format.chroma_shift_x;
    const int shift_y = at == 0 ? 0 : raster.format.chroma_shift_y;
    Plane& plane = out.planes[at];
    plane.data += ((region.top >> shift_y) * plane.stride) +
                  (ptrdiff_t{region.left >> shift_x} * sample_bytes(raster));
    plane.row_bytes = divide_up(region.width(), 1 << shift_x) * sample_bytes(raster);
    plane.rows = divide_up(region.height(), 1 << shift_y);
  }
  return out;
}

OwnedRaster turned(const Raster& raster, const image::Transpose& turn) {
  OwnedRaster out{raster, {}};
  if (turn.swaps_axes()) out.raster.size = {raster.size.height, raster.size.width};
  const auto turn_plane =
      sample_bytes(raster) == 1 ? turned_plane<uint8_t> : turned_plane<uint16_t>;
  for (int at = 0; at < 3; ++at) {
    out.raster.planes[at] = turn_plane(raster.planes[at], turn, out.buffers[at]);
  }
  return out;
}

OwnedRaster reduced(const Raster& raster, int reduction) {
  OwnedRaster out{raster, {}};
  for (int at = 0; at < 3; ++at) {
    Plane& plane = out.raster.planes[at];
    if (sample_bytes(raster) == 2) plane = narrowed_plane(plane, raster, at == 0, out.buffers[at]);
    const int subsampling = at == 0 ? 1 : 1 << raster.format.chroma_shift_x;
    for (int done = subsampling; done < reduction; done *= 2) {
      plane = halved_plane(plane, out.buffers[at]);
    }
  }
  out.raster.size = {raster.size.width / reduction, raster.size.height / reduction};
  out.raster.format.bits = 8;
  if (reduction > 1) out.raster.format.chroma_shift_x = out.raster.format.chroma_shift_y = 0;
  return out;
}

}  // namespace feedline::video
