#include "video/index.h"

#include <algorithm>
#include <span>

namespace feedline::video {

void Index::adopt(const Headers& first) {
  if (first.size.width > 0 && first.size.height > 0) size = first.size;
  if (*first.pixel_format != '\0') pixel_format = first.pixel_format;
}

const Index::Start& Index::start_for(int64_t frame) const {
  return *std::prev(std::ranges::upper_bound(starts, frame, {}, &Start::first_frame));
}

std::vector<uint8_t> Index::preamble_for(const Start& start) const {
  // The first names the encoder, and later ones replace earlier ones.
  constexpr size_t kMostRecent = 16;
  const std::span before(preambles.begin(),
                         std::ranges::lower_bound(preambles, start.packet, {}, &Preamble::packet));
  if (before.empty()) return {};
  std::vector<uint8_t> all = before.front().bytes;
  for (const Preamble& later : before.last(std::min(before.size() - 1, kMostRecent))) {
    all.insert(all.end(), later.bytes.begin(), later.bytes.end());
  }
  return all;
}

size_t Index::memory_bytes() const {
  size_t bytes = sizeof(Index) + std::span(packets).size_bytes() + std::span(starts).size_bytes() +
                 std::span(packet_of).size_bytes() + std::span(witnesses).size_bytes() +
                 std::span(timeline.ticks).size_bytes() +
                 std::span(timeline.keyframes).size_bytes();
  for (const Preamble& preamble : preambles) bytes += sizeof(preamble) + preamble.bytes.size();
  return bytes;
}

}  // namespace feedline::video
