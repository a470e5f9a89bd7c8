#include "video/open.h"

namespace feedline::video {

std::unique_ptr<Video> open(std::shared_ptr<const io::Object> /*stored*/, int64_t /*max_pixels*/) {
  throw Unavailable("this build of Feedline has no video module");
}

}  // namespace feedline::video
