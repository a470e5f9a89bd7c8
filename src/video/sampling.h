#pragma once

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "video/video.h"

// Which frames make a sample. Stored loader states rely on these draws, so they must never change.
namespace feedline::video {

// In seconds from the first frame. A missing bound is the video's own.
struct TimeRange {
  std::optional<double> start_s;
  std::optional<double> end_s;
};

// The frames that are on display at some time in a range, and the part of it that the video fills.
struct Stretch {
  int64_t first = 0;
  int64_t frames = 0;
  double start_s = 0;
  double end_s = 0;
};

// Throws BadData for a range that is malformed or holds no frame.
Stretch stretch_of(const Timeline& timeline, const TimeRange& range);

enum class Start : uint8_t { kRandom, kCenter, kFirst, kEven };

struct Uniform {
  int64_t frames = 1;
  bool random = false;
};

struct Window {
  int64_t frames = 1;
  int64_t stride = 1;
  Start start = Start::kRandom;
};

struct TimedWindow {
  int64_t frames = 1;
  double fps = 1;
  Start start = Start::kRandom;
};

// The whole stretch. Both bounds are multiples of `multiple`.
struct TimedSpread {
  double fps = 1;
  int64_t min_frames = 1;
  int64_t max_frames = 1;
  int64_t multiple = 1;
};

// Clip after clip, counted from the stretch's first frame.
struct Listed {
  std::vector<int64_t> frames;
};

// Every number in it is positive, but for listed frames.
struct Sampler {
  std::variant<Uniform, Window, TimedWindow, TimedSpread, Listed> rule;
  int64_t clips = 1;
  // Otherwise a stretch that is too short is an error.
  bool repeats_last = true;
};

// The frames in each clip, where that is the same for every video.
std::optional<int64_t> clip_length(const Sampler& sampler);

// Frames of the video, clip after clip. The clips are of one length. Throws BadData.
std::vector<int64_t> choose(const Sampler& sampler, const Timeline& timeline,
                            const TimeRange& range, uint64_t key);

}  // namespace feedline::video
