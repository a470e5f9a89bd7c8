#pragma once

#include "base/pixels.h"

namespace feedline::kernels {

// Pillow's convert("L"), of any view with three channels.
Pixels rgb_to_gray(const PixelView& in);

// Pillow's convert("RGB"), of four channels as a JPEG stores them: 255 means no ink.
Pixels inverted_cmyk_to_rgb(const PixelView& in);

}  // namespace feedline::kernels
