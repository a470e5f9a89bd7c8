#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "video/video.h"

namespace feedline::video {

// Calls `open`. Under `feedline profile` it records the opening, and wraps the video so that its
// reads are recorded too. Otherwise it gives the video as it is.
std::unique_ptr<Video> observed(const std::function<std::unique_ptr<Video>()>& open);

// The openings and reads that this thread has recorded. It tells a library's timing wrapper that
// the engine stood in.
uint64_t observed_calls();

}  // namespace feedline::video
