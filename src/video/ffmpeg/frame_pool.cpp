#include <algorithm>
#include <string_view>

#include "video/ffmpeg/parts.h"

namespace feedline::video::ffmpeg {
namespace {

// HEVC's decoder does not report a picture whose data ends early. This is written over a frame's
// last pixels beforehand, and no decoding leaves it there.
constexpr std::string_view kUnwritten = "\xA7\x03\xF1\x5C\x0E\xD9\x42\xBB\x17\xE8\x60\xFD";

uint8_t* last_pixels(const AVFrame& frame, int width, int height) {
  if (std::cmp_less(width, kUnwritten.size()) || height < 1) return nullptr;
  const auto format = static_cast<AVPixelFormat>(frame.format);
  return frame.data[0] + (ptrdiff_t{height - 1} * frame.linesize[0]) +
         av_image_get_linesize(format, width, 0) - kUnwritten.size();
}

void release(void* buffer, uint8_t* /*data*/) {
  delete static_cast<Buffer*>(buffer);
}

AVBufferRef* pooled(size_t size) try {
  auto buffer = std::make_unique<Buffer>(size);
  AVBufferRef* const shared = av_buffer_create(buffer->data(), size, release, buffer.get(), 0);
  if (shared != nullptr) std::ignore = buffer.release();
  return shared;
} catch (const std::bad_alloc&) {
  return nullptr;
}

}  // namespace

int pooled_frame(AVCodecContext* context, AVFrame* frame, int /*flags*/) {
  const auto format = static_cast<AVPixelFormat>(frame->format);
  int width = frame->width;
  int height = frame->height;
  std::array<int, AV_NUM_DATA_POINTERS> alignments{};
  avcodec_align_dimensions2(context, &width, &height, alignments.data());
  // Chroma rows too are then aligned for any SIMD.
  width = round_up<int>(width, 2 * Buffer::kAlignment);
  const int size = av_image_get_buffer_size(format, width, height, 1);
  if (size < 0) return size;
  // Motion compensation reads a little past both ends.
  frame->buf[0] = pooled(size + (2 * Buffer::kAlignment));
  if (frame->buf[0] == nullptr) return AVERROR(ENOMEM);
  av_image_fill_arrays(frame->data, frame->linesize, frame->buf[0]->data + Buffer::kAlignment,
                       format, width, height, 1);
  frame->extended_data = frame->data;
  if (uint8_t* const last = last_pixels(*frame, context->width, context->height)) {
    std::ranges::copy(kUnwritten, last);
  }
  return 0;
}

bool unfinished(const AVFrame& frame) {
  const auto* const last =
      reinterpret_cast<const char*>(last_pixels(frame, frame.width, frame.height));
  return last != nullptr && std::string_view(last, kUnwritten.size()) == kUnwritten;
}

}  // namespace feedline::video::ffmpeg
