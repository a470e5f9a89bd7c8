#include <algorithm>
#include <vector>

#include "video/ffmpeg/listener.h"
#include "video/ffmpeg/parts.h"

namespace feedline::video::ffmpeg {
namespace {

struct Setting {
  Size in;
  Size out;
  int format = 0;
  int matrix = 0;
  bool full_range = false;
  int flags = 0;

  bool operator==(const Setting&) const = default;
};

int flags_for(Scaling scaling) {
  if (scaling == Scaling::kFastBilinear) return SWS_FAST_BILINEAR;
  return scaling == Scaling::kBilinear ? SWS_BILINEAR : SWS_BICUBIC;
}

// Both branches set swscale up as the scale filter of their release does. It ignores where a
// stream says that chroma lies.
#if LIBSWSCALE_VERSION_MAJOR >= 9

Owned<SwsContext> context_for(const Setting& setting) {
  Owned<SwsContext> context = owned(sws_alloc_context());
  context->flags = setting.flags;
  context->threads = 1;
  return context;
}

int scale(SwsContext* context, const Raster& in, const PixelView& out) {
  const Owned<AVFrame> from = owned(av_frame_alloc());
  for (size_t plane = 0; plane < in.planes.size(); ++plane) {
    from->data[plane] = in.planes[plane].data;
    from->linesize[plane] = static_cast<int>(in.planes[plane].stride);
  }
  from->width = in.size.width;
  from->height = in.size.height;
  from->format = in.format.id;
  from->colorspace = static_cast<AVColorSpace>(in.matrix);
  from->color_range = in.full_range ? AVCOL_RANGE_JPEG : AVCOL_RANGE_MPEG;
  const Owned<AVFrame> to = owned(av_frame_alloc());
  to->data[0] = out.data;
  to->linesize[0] = static_cast<int>(out.y_stride);
  to->width = out.width;
  to->height = out.height;
  to->format = AV_PIX_FMT_RGB24;
  return sws_scale_frame(context, to.get(), from.get());
}

#else

Owned<SwsContext> context_for(const Setting& setting) {
  Owned<SwsContext> context = owned(sws_alloc_context());
  const auto set = [&](const char* name, int value) {
    av_opt_set_int(context.get(), name, value, 0);
  };
  set("srcw", setting.in.width);
  set("srch", setting.in.height);
  set("src_format", setting.format);
  set("src_range", setting.full_range ? 1 : 0);
  set("dstw", setting.out.width);
  set("dsth", setting.out.height);
  set("dst_format", AV_PIX_FMT_RGB24);
  set("sws_flags", setting.flags);
  if (sws_init_context(context.get(), nullptr, nullptr) < 0) return nullptr;
  const int* const table = sws_getCoefficients(setting.matrix);
  sws_setColorspaceDetails(context.get(), table, setting.full_range ? 1 : 0, table, 0, 0, 1 << 16,
                           1 << 16);
  return context;
}

int scale(SwsContext* context, const Raster& in, const PixelView& out) {
  std::array<const uint8_t*, 4> from{};
  std::array<int, 4> from_strides{};
  for (size_t plane = 0; plane < in.planes.size(); ++plane) {
    from[plane] = in.planes[plane].data;
    from_strides[plane] = static_cast<int>(in.planes[plane].stride);
  }
  const std::array<uint8_t*, 4> to{out.data};
  const std::array<int, 4> to_strides{static_cast<int>(out.y_stride)};
  return sws_scale(context, from.data(), from_strides.data(), 0, in.size.height, to.data(),
                   to_strides.data());
}

#endif

class SoftwareScaler final : public Scaler {
 public:
  void to_rgb(const Raster& in, Scaling scaling, const PixelView& out) override {
    const Listener listener;
    SwsContext* const context =
        find({in.size, out.size(), in.format.id, in.matrix, in.full_range, flags_for(scaling)});
    const int status = context == nullptr ? AVERROR(EINVAL) : scale(context, in, out);
    if (status < 0) {
      throw BadData(std::string("FFmpeg cannot turn its ") + in.format.name + " into RGB (" +
                    listener.cause(status) + "). Encode it again as yuv420p");
    }
  }

 private:
  // Each clip of one reading has its own crop, and they take turns.
  static constexpr size_t kMostContexts = 16;

  SwsContext* find(const Setting& setting) {
    for (const auto& [known, context] : contexts_) {
      if (known == setting) return context.get();
    }
    if (contexts_.size() == kMostContexts) contexts_.erase(contexts_.begin());
    return contexts_.emplace_back(setting, context_for(setting)).second.get();
  }

  std::vector<std::pair<Setting, Owned<SwsContext>>> contexts_;
};

}  // namespace

std::unique_ptr<Scaler> make_scaler() {
  return std::make_unique<SoftwareScaler>();
}

}  // namespace feedline::video::ffmpeg
