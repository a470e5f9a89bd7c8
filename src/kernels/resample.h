#pragma once

#include "base/pixels.h"
#include "kernels/quads.h"
#include "kernels/taps.h"

namespace feedline::kernels {

// One pass of 8-bit resampling each. `in` must be planar or interleaved, and along the
// resampled axis it must hold exactly the inputs [taps.in_begin, taps.in_end). `out` must be whole
// rows from Pixels::allocate, because the padding of its rows is overwritten.

// Changes the width. `out` must be planar.
void resample_horizontally(const PixelView& in, const Taps& taps, const PixelView& out);

// The same, sooner. Both must be planar.
void resample_horizontally(const PixelView& in, const Quads& quads, const PixelView& out);

// Changes the height. `out` must have the layout of `in`.
void resample_vertically(const PixelView& in, const Taps& taps, const PixelView& out);

}  // namespace feedline::kernels
