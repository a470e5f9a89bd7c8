#pragma once

#include <optional>

#include "base/buffer.h"
#include "image/plan.h"

namespace feedline::recipe {

// The EXIF orientation of a JPEG, PNG or WebP as Pillow reads it, and 1 if it has none. Empty where
// only Pillow can tell: the tag may be in XMP, in a PNG or a WebP, or among malformed tags.
std::optional<int> read_orientation(Bytes file);

// The start of every view: RGB, and upright. An unknown orientation turns nothing.
image::Plan upright_rgb(Size size, int channels, int orientation);

}  // namespace feedline::recipe
