#pragma once

#include <array>
#include <cstdarg>
#include <string>

namespace feedline::video::ffmpeg {

// While one lives, what FFmpeg logs on this thread comes here and not to the user's terminal.
// FFmpeg has one log function for the process. Ours hands other callers' messages to FFmpeg's own.
class Listener {
 public:
  // With a `speaker`, it keeps only what that context says.
  explicit Listener(const void* speaker = nullptr);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  [[nodiscard]] bool complained() const { return complaint_[0] != '\0'; }
  // Whether a decoder has painted over a part of a frame that it could not decode.
  [[nodiscard]] bool concealed() const { return concealed_; }
  // The first error in printable ASCII, or else what `code` means.
  [[nodiscard]] std::string cause(int code) const;

 private:
  static void hear(void* context, int level, const char* format, va_list arguments);

  const void* speaker_;
  Listener* outer_;
  std::array<char, 160> complaint_{};
  bool concealed_ = false;
};

}  // namespace feedline::video::ffmpeg
