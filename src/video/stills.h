#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "image/source.h"
#include "io/object.h"
#include "video/open.h"

// Images as the frames of a video. None of this needs FFmpeg.
namespace feedline::video {

inline constexpr double kDefaultStillsFps = 30;

// Files or members, each opened when it is wanted.
struct Files {
  size_t count = 0;
  std::function<std::shared_ptr<const io::Object>(size_t number)> open;
};

struct Opening {
  // Decodes an image that the engine declines, or throws. `alone` says that it is the whole video.
  using Fallback = std::function<std::shared_ptr<const image::Source>(
      Bytes encoded, const std::string& name, bool alone)>;

  int64_t max_pixels = kDefaultMostPixels;
  // Images have no rate of their own.
  double stills_fps = kDefaultStillsFps;
  // False leaves every JPEG to the fallback.
  bool decodes_jpeg = true;
  // With none, opening and reading throw Declined for such an image.
  Fallback fallback;
};

// One file is a container or an image, and its content decides which. Several are a frame each, of
// which the first is read now, for its size, and any other when it is asked for. Throws as
// video::open does.
std::unique_ptr<Video> open_files(Files files, Opening opening);

}  // namespace feedline::video
