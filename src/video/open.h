#pragma once

#include <cstdint>
#include <memory>

#include "io/object.h"
#include "video/video.h"

namespace feedline::video {

// A little more than 8K by 8K.
inline constexpr int64_t kDefaultMostPixels = int64_t{1} << 26;

// Opens a container; the content decides which. Throws BadData with the cause and the remedy, and
// the caller names the file. Throws TooLarge for frames past `max_pixels`, StorageError if the
// bytes cannot be read, and Unavailable without FFmpeg. Opening and reading throw Declined rather
// than number frames in a dearer way than `dearest`.
std::unique_ptr<Video> open(std::shared_ptr<const io::Object> stored,
                            int64_t max_pixels = kDefaultMostPixels,
                            Numbering dearest = Numbering::kDecoded);

}  // namespace feedline::video
