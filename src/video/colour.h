#pragma once

#include "base/pixels.h"
#include "video/backend.h"

// Feedline's own way from YUV to RGB. It writes planes, as resampling wants them, and converts any
// region without a margin or a set-up.
namespace feedline::video {

// Whether own_rgb() takes this raster once it has 8 bits.
bool own_rgb_takes(const Raster& raster);
// Whether it gives swscale's pixels for it, which a trial decides, once for each kind.
bool own_rgb_is_exact(const Raster& raster);
Pixels own_rgb(const Raster& raster);

}  // namespace feedline::video
