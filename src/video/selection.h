#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "video/video.h"

namespace feedline::video {

// Frames in any order and with repeats, as the distinct ones and where each of those is used.
class Selection {
 public:
  // Throws as check_frame does.
  Selection(std::span<const int64_t> frames, const Timeline& timeline);

  [[nodiscard]] std::span<const int64_t> distinct() const { return distinct_; }
  // The positions in `frames` of distinct()[place], ascending.
  [[nodiscard]] std::span<const size_t> uses(size_t place) const {
    return std::span(uses_).subspan(starts_[place], starts_[place + 1] - starts_[place]);
  }

 private:
  std::vector<int64_t> distinct_;
  std::vector<size_t> uses_;
  std::vector<size_t> starts_;
};

// Throws BadData unless the video has this frame.
void check_frame(int64_t frame, const Timeline& timeline);

}  // namespace feedline::video
