#include "video/selection.h"

#include <algorithm>
#include <numeric>
#include <string>

namespace feedline::video {

Selection::Selection(std::span<const int64_t> frames, const Timeline& timeline)
    : uses_(frames.size()) {
  std::iota(uses_.begin(), uses_.end(), size_t{0});
  std::ranges::stable_sort(uses_, {}, [&](size_t use) { return frames[use]; });
  for (size_t at = 0; at < uses_.size(); ++at) {
    const int64_t frame = frames[uses_[at]];
    if (at > 0 && frame == distinct_.back()) continue;
    check_frame(frame, timeline);
    distinct_.push_back(frame);
    starts_.push_back(at);
  }
  starts_.push_back(uses_.size());
}

void check_frame(int64_t frame, const Timeline& timeline) {
  if (frame >= 0 && frame < timeline.frames()) return;
  throw BadData("it has no frame " + std::to_string(frame) + ", since it displays " +
                std::to_string(timeline.frames()) + ". Ask for frames from 0 to " +
                std::to_string(timeline.frames() - 1));
}

}  // namespace feedline::video
