#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>

#include "image/source.h"

namespace feedline::image {

// The largest file that is read into memory.
inline constexpr size_t kMostFileBytes = size_t{1} << 30;

// Reads the header of a JPEG, PNG or WebP; the content decides which. Throws TooLarge past
// `max_pixels`, and Declined for other formats and for files that are not plainly well-formed.
std::unique_ptr<Source> open(Buffer encoded, int64_t max_pixels);

// The same from a path. A large file is refused from its first bytes where they suffice.
std::unique_ptr<Source> open_file(const std::filesystem::path& path, int64_t max_pixels);

}  // namespace feedline::image
