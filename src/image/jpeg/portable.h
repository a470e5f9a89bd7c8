#pragma once

#include <optional>

#include "base/buffer.h"

namespace feedline::image::jpeg {

// For another decoder, such as nvJPEG: a file that passed check_structure(), with its EXIF made a
// comment, since some would turn the image by it. None unless it is gray or YCbCr, and
// Huffman-coded. They refuse the others, or may take their colours for YCbCr.
std::optional<Buffer> portable_copy(Bytes file);

}  // namespace feedline::image::jpeg
