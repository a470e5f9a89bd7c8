#include "video/traits.h"

#include <algorithm>
#include <utility>

namespace feedline::video {

Traits traits_of(const Video& video) {
  const Timeline& timeline = video.timeline();
  int64_t longest = 0;
  int64_t previous = 0;
  for (const int64_t keyframe : timeline.keyframes) {
    longest = std::max(longest, keyframe - std::exchange(previous, keyframe));
  }
  return {video.description(), timeline.frames(), timeline.duration_s(),
          std::max(longest, timeline.frames() - previous)};
}

}  // namespace feedline::video
