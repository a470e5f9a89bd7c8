#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "image/render.h"

namespace feedline::video {

struct Ratio {
  int64_t numerator = 0;
  int64_t denominator = 1;

  [[nodiscard]] double value() const {
    return denominator == 0 ? 0 : static_cast<double>(numerator) / static_cast<double>(denominator);
  }
};

// What the container says, true or not. Zero where it is silent.
struct Claims {
  int stream = 0;
  int video_streams = 0;
  int64_t frames = 0;
  int64_t duration_ticks = 0;
  Ratio frame_rate;
  // Of all its streams.
  double duration_s = 0;
  // Whether it has a "rotate" tag, which FFmpeg 4 heeded.
  bool rotate_tag = false;
};

// How the frames came to be numbered, from the cheapest way to the dearest.
enum class Numbering : uint8_t {
  kIndex,    // From the container's own table.
  kPackets,  // By reading every packet.
  kDecoded,  // By decoding every frame.
};

struct Description {
  // FFmpeg's names, such as "matroska", "h264" and "yuv420p". The last may be empty until a frame
  // has been decoded.
  std::string container;
  std::string codec;
  std::string pixel_format;
  // Of the upright frames.
  Size size;
  // What turns a stored frame upright.
  std::optional<image::Transposition> turn;
  Numbering numbering = Numbering::kIndex;
  // Whether the file stores frames that are not displayed, as an edit list makes it do.
  bool hides_frames = false;
  // Whether the container alone suffices to seek by: each packet holds one frame, at the time that
  // it states, and decoding can start at just those that it calls keyframes.
  bool orderly = false;
  // Whether a frame is stored behind a keyframe and displayed before it.
  bool open_groups = false;
  // Of the latest frame that was taken. The matrix is FFmpeg's number.
  int matrix = 0;
  bool full_range = false;
  Claims claims;
};

// When each frame is displayed. It has one frame or more.
struct Timeline {
  // Seconds for each tick.
  Ratio tick;
  // For each frame. They never fall.
  std::vector<int64_t> ticks;
  // When the last frame ends.
  int64_t end_ticks = 0;
  // The frames at which decoding can start, ascending.
  std::vector<int64_t> keyframes;

  [[nodiscard]] int64_t frames() const { return std::ssize(ticks); }
  // Seconds count from the first frame.
  [[nodiscard]] double time_s(int64_t frame) const { return since_start(ticks[frame]); }
  [[nodiscard]] double duration_s() const { return since_start(end_ticks); }

 private:
  [[nodiscard]] double since_start(int64_t at) const {
    return static_cast<double>(at - ticks.front()) * static_cast<double>(tick.numerator) /
           static_cast<double>(tick.denominator);
  }
};

// Since the opening.
struct Effort {
  int64_t decoded_frames = 0;
  int64_t seeks = 0;
};

// swscale's filters.
enum class Scaling : uint8_t { kFastBilinear, kBilinear, kBicubic };

// Another program's call of swscale, which converts the stored frame and is turned upright after.
struct Imitation {
  // Of the upright result.
  Size size;
  Scaling scaling = Scaling::kBilinear;
};

struct Request {
  // Ascending and distinct. Video::read throws BadData for one past the end.
  std::span<const int64_t> frames;
  image::Precision precision = image::Precision::kExact;
  // With none, pixels are those of `ffmpeg -pix_fmt rgb24`.
  std::optional<Imitation> imitation;
  // Leaves the decoder where a later read can go on, at the cost of a few frames more.
  bool more_follow = false;
  // Lets H.264 and HEVC skip their deblocking filter. The error grows with the distance from the
  // keyframe, and does not depend on which other frames are read.
  bool rough = false;
};

// Decoding has shown that the description or the timeline was wrong. Both are now corrected, so
// whatever was planned from them has to be planned again: see settled().
class Revised : public Error {
 public:
  using Error::Error;
};

// One opening of a video. For one thread at a time. A forked child may go on with it.
class Video {
 public:
  // Gets each frame with its place in Request::frames, in that order. A frame is upright RGB, lives
  // for the call, and converts only the regions that are asked of it.
  using Take = std::function<void(size_t place, const image::Source& frame)>;

  Video() = default;
  Video(const Video&) = delete;
  Video& operator=(const Video&) = delete;
  virtual ~Video() = default;

  // Both are valid until a read throws Revised.
  [[nodiscard]] virtual const Description& description() const = 0;
  [[nodiscard]] virtual const Timeline& timeline() const = 0;
  [[nodiscard]] virtual Effort effort() const = 0;

  // Throws BadData, StorageError or Revised, perhaps after some frames were taken. Those are then
  // not to be used. What `take` throws passes through.
  virtual void read(const Request& request, const Take& take) = 0;
};

// Runs `work`, which plans and reads, until no revision interrupts it. A video is revised at most
// a few times.
template <typename Work>
auto settled(const Work& work) {
  while (true) {
    try {
      return work();
    } catch (const Revised&) {
      continue;
    }
  }
}

}  // namespace feedline::video
