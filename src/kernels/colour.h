#pragma once

#include "base/pixels.h"

namespace feedline::kernels {

// Pillow's convert("L"), of a planar view with three channels.
Pixels rgb_to_gray(const PixelView& in);

// Pillow's convert("HSV"), a turn of the hue by `shift` 256ths, and convert("RGB"). Of the same.
Pixels shift_hue(const PixelView& in, uint8_t shift);

// Pillow's convert("RGB"), of four channels as a JPEG stores them: 255 means no ink.
Pixels inverted_cmyk_to_rgb(const PixelView& in);

}  // namespace feedline::kernels
