#pragma once

#include <algorithm>
#include <cstdlib>
#include <random>
#include <vector>

#include "base/digest.h"
#include "io/views.h"
#include "video/inspector.h"
#include "video/open.h"

namespace feedline {

// Every codec's inspector reads the bytes as its extradata, and then as two packets.
inline void exercise_inspectors(Bytes bytes) {
  const size_t cut = digest(bytes) % (bytes.size() + 1);
  for (const char* codec : {"h264", "hevc", "av1", "vp8", "vp9", "mpeg4"}) {
    const auto inspector = video::inspector_for(codec, bytes.first(cut));
    for (const Bytes packet : {bytes.subspan(cut), bytes}) {
      if (inspector->inspect(packet).essential_bytes > packet.size()) std::abort();
    }
  }
}

// Opens any bytes, and renders parts of the frames that they themselves choose. True if that
// succeeded. Under the sanitizers, whatever else goes wrong ends the process.
inline bool exercise_video(Bytes bytes) try {
  exercise_inspectors(bytes);
  std::minstd_rand random(digest(bytes));
  const auto below = [&](int64_t bound) { return static_cast<int>(random() % bound); };
  const auto opened = video::open(io::in_memory(bytes, nullptr, "video"), 1 << 16);
  const auto read_some = [&] {
    const video::Timeline& timeline = opened->timeline();
    if (!std::ranges::is_sorted(timeline.ticks)) std::abort();
    std::vector<int64_t> frames;
    for (int64_t at = below(timeline.frames()); at < timeline.frames() && frames.size() < 3;) {
      frames.push_back(at);
      at += 1 + below(5);
    }
    const Size size = opened->description().size;
    const auto precision = static_cast<image::Precision>(below(2));
    size_t taken = 0;
    const video::Request request{frames, precision, {}, below(2) == 0, below(2) == 0};
    opened->read(request, [&](size_t place, const auto& frame) {
      if (place != taken++ || frame.size() != size) std::abort();
      const Rect rect{below(size.width), below(size.height), size.width, size.height};
      const Size target{1 + below(20), 1 + below(20)};
      const image::Plan plan =
          image::Plan(size, 3)
              .then(image::Crop{rect})
              .then(image::Resize{target, kernels::Filter::kBilinear, Box::of(rect.size())});
      std::vector<uint8_t> out(target.area() * 3);
      image::render(frame, plan, precision, {out.data(), Layout::kPlanar, {}});
    });
    if (taken != frames.size()) std::abort();
  };
  video::settled(read_some);
  video::settled(read_some);
  return true;
} catch (const Error&) {
  return false;
}

}  // namespace feedline
