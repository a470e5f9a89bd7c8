#pragma once

#include <array>
#include <cstdint>

#include "image/steps.h"
#include "video/backend.h"

// What is done to a frame's planes as they are.
namespace feedline::video {

// A raster with the memory behind it, if it borrows from no other.
struct OwnedRaster {
  Raster raster;
  std::array<Buffer, 3> buffers;
};

uint64_t digest_of(const Raster& raster);

// The rest require planar YUV.

// Requires that `region` starts on a chroma sample.
Raster cropped(const Raster& raster, const Rect& region);
// To swap the axes, chroma has to be subsampled alike in both.
OwnedRaster turned(const Raster& raster, const image::Transpose& turn);
// To 8 bits, and smaller by `reduction`, a power of two that divides both sides. Above 1, it has to
// be no less than the subsampling, which is alike in both axes, and chroma ends as fine as luma.
OwnedRaster reduced(const Raster& raster, int reduction);

}  // namespace feedline::video
