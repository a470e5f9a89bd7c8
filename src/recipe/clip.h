#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "recipe/view.h"
#include "video/video.h"

namespace feedline::recipe {

// Frames that share one view, and one drawing of it.
struct Clip {
  // In any order, and with repeats.
  std::span<const int64_t> frames;
  const View* view = nullptr;
  // From a plan of the video's size and three channels.
  const Drawing* drawing = nullptr;
  // Room for shape(), aligned for the view's values.
  void* out = nullptr;

  // The number of frames, and then the drawing's shape.
  [[nodiscard]] Shape shape() const;
  [[nodiscard]] size_t frame_bytes() const;
  [[nodiscard]] size_t bytes() const { return frames.size() * frame_bytes(); }
};

// Writes all clips from one read. Throws as Video::read and View::render do.
void render_clips(video::Video& video, std::span<const Clip> clips, image::Precision precision);

}  // namespace feedline::recipe
