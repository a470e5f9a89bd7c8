#pragma once

#include <cstddef>
#include <vector>

#include "base/buffer.h"
#include "base/geometry.h"

namespace feedline::image::jpeg {

struct Structure {
  // Offsets into the file.
  struct Interval {
    size_t begin = 0;
    size_t end = 0;
  };

  Size size;
  int components = 0;
  // The largest sampling factor, across or down.
  int most_sampling = 1;
  // Just past the end-of-image marker.
  size_t end = 0;
  // The coded data between restart markers. Empty unless one sequential scan holds the image.
  std::vector<Interval> intervals;
};

// Walks every marker to the end of the image, and decodes nothing.
//
// libjpeg fails only on what markers say: damage within coded data gives it warnings at most. So a
// file that passes here is one that Pillow loads without raising, which makes it safe to decode
// later, or only in part. The rules are stricter than libjpeg's. Throws Declined.
Structure check_structure(Bytes file);

// The size in the frame header, or an empty size if `head` does not reach one.
Size declared_size(Bytes head);

}  // namespace feedline::image::jpeg
