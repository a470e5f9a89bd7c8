#pragma once

#include <cstdint>

#include "video/video.h"

namespace feedline::video {

// What the profile and `feedline scan` count of each video.
struct Traits {
  Description description;
  int64_t frames = 0;
  double duration_s = 0;
  // The most frames from a keyframe to the next one, or to the end.
  int64_t keyframe_interval = 0;
};

Traits traits_of(const Video& video);

}  // namespace feedline::video
