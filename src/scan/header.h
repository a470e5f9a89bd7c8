#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/buffer.h"
#include "base/geometry.h"
#include "io/object.h"

namespace feedline::scan {

// How much of an image is looked at.
enum class Check : uint8_t {
  kHeaders,    // Its first and last bytes.
  kStructure,  // Every marker or chunk.
  kPixels,     // It is decoded.
};

// The names are Pillow's, and static.
struct Header {
  std::string_view format;
  std::string_view mode;
  Size size;
  // EXIF's, from 1 to 8.
  int orientation = 1;
  uint64_t size_bytes = 0;
};

// Whether it starts as a JPEG, a PNG or a WebP does. 16 bytes tell.
bool may_be_plain(Bytes head);

// The header of a plain image: a JPEG, PNG or WebP that passes the check, and of which Pillow would
// say the same. None for anything else, broken or not, which Pillow then has to judge.
std::optional<Header> plain_header(Bytes file, Check check, int64_t most_pixels);

// The same, reading no more than the check needs. Throws StorageError.
std::optional<Header> plain_header(const io::Object& file, Check check, int64_t most_pixels);

}  // namespace feedline::scan
