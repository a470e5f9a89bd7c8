#include "video/ffmpeg/listener.h"

#include <algorithm>
#include <cstdio>
#include <string_view>
#include <utility>

#include "video/ffmpeg/libraries.h"

namespace feedline::video::ffmpeg {
namespace {

thread_local Listener* innermost = nullptr;

}  // namespace

Listener::Listener(const void* speaker)
    : speaker_(speaker), outer_(std::exchange(innermost, this)) {
  // Each time, since another library may have taken it.
  av_log_set_callback(hear);
}

Listener::~Listener() {
  innermost = outer_;
}

void Listener::hear(void* context, int level, const char* format, va_list arguments) {
  Listener* const self = innermost;
  if (self == nullptr) {
    av_log_default_callback(context, level, format, arguments);
    return;
  }
  if (level > AV_LOG_INFO || (self->speaker_ != nullptr && self->speaker_ != context)) return;
  const bool concealing = std::string_view(format).starts_with("concealing ");
  self->concealed_ = self->concealed_ || concealing;
  if ((level <= AV_LOG_ERROR || concealing) && !self->complained()) {
    std::vsnprintf(self->complaint_.data(), self->complaint_.size(), format, arguments);
  }
}

std::string Listener::cause(int code) const {
  if (!complained()) return error_text(code);
  std::string text = complaint_.data();
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c > '~'; }, ' ');
  text.erase(text.find_last_not_of(" .!") + 1);
  return text;
}

}  // namespace feedline::video::ffmpeg
