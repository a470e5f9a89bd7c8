#pragma once

#include <cstddef>
#include <cstdint>

#include "base/buffer.h"

// In a JPEG's coded data a byte 0xFF is written as FF 00. FF before anything else is a marker.
namespace feedline::kernels {

// The offset of the first marker, or data.size() if there is none.
size_t find_marker(Bytes data);

// Copies coded data that holds no marker, leaving out the zero after each FF. Returns the count.
// `out` needs room for data.size() + Buffer::kSlackBytes.
size_t unstuff(Bytes data, uint8_t* out);

}  // namespace feedline::kernels
