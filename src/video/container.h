#pragma once

#include <vector>

#include "io/object.h"
#include "video/backend.h"

namespace feedline::video {

struct Container {
  // FFmpeg's name for its demuxer.
  const char* format = "";
  // Where packets lie, if the header says enough of each that they need not be read.
  std::vector<ByteRange> payloads;
};

// Knows a container by its first bytes, so that FFmpeg never sees a playlist or a script, which
// would name other files. Throws BadData for other content, and for a file that ends too soon.
Container recognise(const io::Object& stored);

}  // namespace feedline::video
