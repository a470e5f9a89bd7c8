#pragma once

#include <exception>
#include <vector>

#include "video/backend.h"
#include "video/ffmpeg/libraries.h"

namespace feedline::video::ffmpeg {

// Stored bytes as FFmpeg's demuxers read them.
class Input {
 public:
  explicit Input(const io::Object& stored);
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;

  [[nodiscard]] AVIOContext* context() const { return context_.get(); }
  // See Demuxer::skim.
  void skim(std::vector<ByteRange> payloads);
  // Throws what a read has thrown, which could not pass through FFmpeg.
  void rethrow();

 private:
  static int read(void* self, uint8_t* into, int size);
  static int64_t seek(void* self, int64_t offset, int whence);
  size_t fetch(std::span<uint8_t> into);

  const io::Object& stored_;
  uint64_t offset_ = 0;
  std::vector<ByteRange> unread_;
  std::exception_ptr thrown_;
  Owned<AVIOContext> context_;
};

}  // namespace feedline::video::ffmpeg
