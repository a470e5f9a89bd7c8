#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "io/object.h"
#include "video/sampling.h"
#include "video/traits.h"

namespace feedline::video {

// One sampler's frames, decoded from a fresh opening.
struct Trial {
  // Ascending and distinct.
  std::vector<int64_t> frames;
  int64_t decoded_frames = 0;
};

struct Examination {
  Traits traits;
  std::vector<int64_t> keyframes;
  double open_s = 0;
  std::vector<Trial> trials;
};

// Opens the video and decodes, for each of one or more samplers. Throws as open and read do.
Examination examine(const std::shared_ptr<const io::Object>& stored,
                    std::span<const Sampler> samplers, uint64_t key);

}  // namespace feedline::video
