#include "video/ffmpeg/input.h"

#include <algorithm>
#include <cstdio>
#include <utility>

namespace feedline::video::ffmpeg {

Input::Input(const io::Object& stored) : stored_(stored) {
  constexpr int kBufferBytes = 32 << 10;
  auto* const buffer = static_cast<uint8_t*>(av_malloc(kBufferBytes));
  if (buffer != nullptr) {
    context_.reset(avio_alloc_context(buffer, kBufferBytes, 0, this, read, nullptr, seek));
  }
  if (context_) return;
  av_free(buffer);
  throw std::bad_alloc();
}

void Input::skim(std::vector<ByteRange> payloads) {
  unread_ = std::move(payloads);
  context_->direct = 1;  // Packets bypass the buffer, so nothing is copied either.
}

void Input::rethrow() {
  if (thrown_) std::rethrow_exception(std::exchange(thrown_, nullptr));
}

size_t Input::fetch(std::span<uint8_t> into) {
  const auto ahead = std::ranges::upper_bound(unread_, offset_, {}, &ByteRange::end);
  if (ahead != unread_.end() && ahead->begin <= offset_) {
    return std::min<uint64_t>(into.size(), ahead->end - offset_);
  }
  return offset_ < stored_.size() ? stored_.read_at(offset_, into) : 0;
}

int Input::read(void* self, uint8_t* into, int size) {
  Input& input = *static_cast<Input*>(self);
  try {
    const size_t count = input.fetch({into, static_cast<size_t>(size)});
    input.offset_ += count;
    return count == 0 ? AVERROR_EOF : static_cast<int>(count);
  } catch (...) {
    input.thrown_ = std::current_exception();
    return AVERROR(EIO);
  }
}

int64_t Input::seek(void* self, int64_t offset, int whence) {
  Input& input = *static_cast<Input*>(self);
  if ((whence & AVSEEK_SIZE) != 0) return static_cast<int64_t>(input.stored_.size());
  // FFmpeg turns every other kind of seek into this one.
  if ((whence & ~AVSEEK_FORCE) != SEEK_SET || offset < 0) return AVERROR(EINVAL);
  input.offset_ = offset;
  return offset;
}

}  // namespace feedline::video::ffmpeg
