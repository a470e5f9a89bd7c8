#pragma once

#include <cstdint>
#include <memory>

#include "io/object.h"
#include "video/video.h"

namespace feedline::video {

// The engine behind open().
std::unique_ptr<Video> stored_video(std::shared_ptr<const io::Object> stored, int64_t max_pixels,
                                    Numbering dearest);

}  // namespace feedline::video
