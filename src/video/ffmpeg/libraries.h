#pragma once

#include <array>
#include <memory>
#include <new>
#include <string>

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/imgutils.h>
#include <libavutil/opt.h>
#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>
}

// FFmpeg's headers, and an owner for each of its objects.
namespace feedline::video::ffmpeg {

struct Free {
  void operator()(AVCodecContext* it) const { avcodec_free_context(&it); }
  void operator()(AVCodecParserContext* it) const { av_parser_close(it); }
  void operator()(AVFormatContext* it) const { avformat_close_input(&it); }
  void operator()(AVFrame* it) const { av_frame_free(&it); }
  void operator()(AVPacket* it) const { av_packet_free(&it); }
  void operator()(SwsContext* it) const { sws_freeContext(it); }
  void operator()(AVIOContext* it) const {
    av_free(it->buffer);
    avio_context_free(&it);
  }
};

template <typename Object>
using Owned = std::unique_ptr<Object, Free>;

template <typename Object>
Owned<Object> owned(Object* allocated) {
  if (allocated == nullptr) throw std::bad_alloc();
  return Owned<Object>(allocated);
}

inline std::string error_text(int code) {
  std::array<char, AV_ERROR_MAX_STRING_SIZE> text{};
  av_strerror(code, text.data(), text.size());
  return text.data();
}

inline const char* format_name(int pixel_format) {
  const char* const name = av_get_pix_fmt_name(static_cast<AVPixelFormat>(pixel_format));
  return name == nullptr ? "" : name;
}

}  // namespace feedline::video::ffmpeg
