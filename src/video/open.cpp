#include "video/open.h"

#include <utility>

#include "video/observed.h"
#include "video/stored_video.h"

namespace feedline::video {

std::unique_ptr<Video> open(std::shared_ptr<const io::Object> stored, int64_t max_pixels,
                            Numbering dearest) {
  return observed([&] { return stored_video(std::move(stored), max_pixels, dearest); });
}

}  // namespace feedline::video
