#pragma once

#include <algorithm>
#include <stdexcept>
#include <tuple>
#include <vector>

#include "base/text.h"
#include "image/open.h"
#include "io/views.h"
#include "scan/captions.h"
#include "scan/header.h"

namespace feedline {

// Takes any bytes as a caption and as an image's header, which must be what the engine finds.
inline void exercise_headers(Bytes bytes) {
  constexpr int64_t kMostPixels = 1 << 18;
  std::ignore = scan::length_of(text_of(bytes));
  const auto header = scan::plain_header(bytes, scan::Check::kStructure, kMostPixels);
  if (header && header->size != image::open(Buffer::copy_of(bytes), kMostPixels)->size()) {
    throw std::logic_error("the scan and the engine find different sizes");
  }
  // The scan reads a small file whole, so only a stretched one is judged by its two ends.
  const Bytes end = bytes.last(std::min<size_t>(bytes.size(), 12));
  std::vector<uint8_t> stretched(bytes.size() + (16 << 10));
  std::ranges::copy(bytes, stretched.begin());
  std::ranges::copy_backward(end, stretched.end());
  const auto from_ends = scan::plain_header(*io::in_memory(stretched, nullptr, "stretched"),
                                            scan::Check::kHeaders, kMostPixels);
  if (header && from_ends && (from_ends->size != header->size || from_ends->mode != header->mode)) {
    throw std::logic_error("the two ends of a file tell another header than all of it");
  }
}

}  // namespace feedline
