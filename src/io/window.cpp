#include "io/window.h"

#include <algorithm>

namespace feedline::io {

Bytes Window::held_from(uint64_t offset) const {
  if (offset < start_ || offset - start_ >= held_.size()) return {};
  return held_.bytes().subspan(offset - start_);
}

Bytes Window::view(uint64_t offset, size_t size) {
  if (size == 0) return {};
  if (held_from(offset).size() < size) {
    const bool close = offset >= start_ && offset - start_ <= held_.size() + kLeastAheadBytes;
    ahead_bytes_ = close ? std::min(2 * ahead_bytes_, kMostAheadBytes) : kLeastAheadBytes;
    const uint64_t left = end_ - std::min(end_, offset);
    held_ = copy(offset, std::max<uint64_t>(size, std::min<uint64_t>(ahead_bytes_, left)));
    start_ = offset;
  }
  const Bytes held = held_from(offset);
  return held.first(std::min(size, held.size()));
}

Buffer Window::copy(uint64_t offset, size_t size) {
  Buffer result(size);
  const Bytes held = held_from(offset);
  size_t done = std::min(size, held.size());
  std::copy_n(held.data(), done, result.data());
  if (done < size) done += fetch_(offset + done, {result.data() + done, size - done});
  result.shrink(done);
  return result;
}

}  // namespace feedline::io
