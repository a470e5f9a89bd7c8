#include "recipe/clip.h"

#include <cstring>
#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "video/selection.h"

namespace feedline::recipe {
namespace {

// Where one frame of one clip goes.
struct FrameSlot {
  size_t clip = 0;
  uint8_t* out = nullptr;
};

}  // namespace

Shape Clip::shape() const {
  Shape all = drawing->shape();
  all.insert(all.begin(), std::ssize(frames));
  return all;
}

size_t Clip::frame_bytes() const {
  return tensor_bytes(drawing->shape(), view->conversion.value_bytes);
}

void render_clips(video::Video& video, std::span<const Clip> clips, image::Precision precision) {
  std::vector<int64_t> frames;
  std::vector<FrameSlot> slots;
  for (size_t index = 0; index < clips.size(); ++index) {
    auto* out = static_cast<uint8_t*>(clips[index].out);
    const size_t frame_bytes = clips[index].frame_bytes();
    for (const int64_t frame : clips[index].frames) {
      frames.push_back(frame);
      slots.push_back({index, out});
      out += frame_bytes;
    }
  }
  if (frames.empty()) return;

  const video::Selection selection(frames, video.timeline());
  // By clip and by the frames' most_reduction(), which in a folder differs from file to file.
  std::map<std::pair<size_t, int>, ViewRenderer> renderers;
  const auto take = [&](size_t place, const image::Source& frame) {
    const FrameSlot* made = nullptr;
    for (const size_t use : selection.uses(place)) {
      const FrameSlot& slot = slots[use];
      const Clip& clip = clips[slot.clip];
      if (made != nullptr && made->clip == slot.clip) {
        std::memcpy(slot.out, made->out, clip.frame_bytes());
        continue;
      }
      const int most = frame.most_reduction();
      renderers.try_emplace({slot.clip, most}, *clip.view, *clip.drawing, precision, most)
          .first->second.render(frame, Layout::kPlanar, slot.out);
      made = &slot;
    }
  };
  video.read({.frames = selection.distinct(),
              .precision = precision,
              .imitation = {},
              .rough = precision == image::Precision::kFast},
             take);
}

}  // namespace feedline::recipe
