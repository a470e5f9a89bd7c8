#include <algorithm>
#include <bit>
#include <string_view>
#include <utility>

#include "video/ffmpeg/listener.h"
#include "video/ffmpeg/parts.h"

namespace feedline::video::ffmpeg {
namespace {

const AVCodec& decoder_for(AVCodecID id) {
  const AVCodec* codec = avcodec_find_decoder(id);
  // The one that is called "av1" only drives hardware.
  if (id == AV_CODEC_ID_AV1) codec = avcodec_find_decoder_by_name("libdav1d");
  if (id == AV_CODEC_ID_AV1 && codec == nullptr) codec = avcodec_find_decoder_by_name("libaom-av1");
  if (codec != nullptr) return *codec;
  throw BadData(std::string("this build of FFmpeg has no decoder for its codec, ") +
                avcodec_get_name(id) + ". Install a fuller one, or encode the file again");
}

Raster raster_of(const AVFrame& frame) {
  const auto id = static_cast<AVPixelFormat>(frame.format);
  const AVPixFmtDescriptor& format = *av_pix_fmt_desc_get(id);
  const int planes = av_pix_fmt_count_planes(id);
  const bool swapped = format.comp[0].depth > 8 && ((format.flags & AV_PIX_FMT_FLAG_BE) != 0) !=
                                                       (std::endian::native == std::endian::big);
  const bool named_full = std::string_view(format.name).starts_with("yuvj");
  Raster raster{
      .planes = {},
      .size = {frame.width, frame.height},
      .format = {id, format.name,
                 planes == 3 && (format.flags & AV_PIX_FMT_FLAG_RGB) == 0 && !swapped,
                 format.comp[0].depth, format.log2_chroma_w, format.log2_chroma_h},
      .matrix = frame.colorspace == AVCOL_SPC_RGB ? AVCOL_SPC_UNSPECIFIED : frame.colorspace,
      .full_range = frame.color_range == AVCOL_RANGE_UNSPECIFIED
                        ? named_full || format.nb_components < 3
                        : frame.color_range == AVCOL_RANGE_JPEG};
  for (int plane = 0; plane < planes; ++plane) {
    const int shift = plane == 1 || plane == 2 ? format.log2_chroma_h : 0;
    raster.planes[plane] = {frame.data[plane], frame.linesize[plane],
                            av_image_get_linesize(id, frame.width, plane),
                            divide_up(frame.height, 1 << shift)};
  }
  if ((format.flags & AV_PIX_FMT_FLAG_PAL) != 0) {
    raster.planes[1] = {frame.data[1], 0, AVPALETTE_SIZE, 1};
  }
  return raster;
}

class CodecDecoder final : public Decoder {
 public:
  CodecDecoder(const AVCodecParameters& parameters, const DecoderSettings& settings) {
    const AVCodecID id = parameters.codec_id;
    const AVCodec& codec = decoder_for(id);
    context_ = owned(avcodec_alloc_context3(&codec));
    if (avcodec_parameters_to_context(context_.get(), &parameters) < 0) throw std::bad_alloc();
    context_->thread_count = 1;
    // From 7.1 on, the ffmpeg program heeds a crop at the left even where rows lose their
    // alignment.
    if (avcodec_version() >= AV_VERSION_INT(61, 19, 100)) {
      context_->flags |= AV_CODEC_FLAG_UNALIGNED;
    }
    // Left to learn its delay on the way, H.264's decoder loses frames.
    if (id == AV_CODEC_ID_H264) context_->has_b_frames = std::min(settings.delay, 16);
    // When it is emptied, it withholds good frames that follow a keyframe other than an IDR.
    unsure_ = id == AV_CODEC_ID_H264 && settings.gives_all;
    if (unsure_) context_->flags |= AV_CODEC_FLAG_OUTPUT_CORRUPT;
    // FFmpeg counts padding too. The engine applies the limit itself, and this stops the enormous.
    context_->max_pixels =
        std::min<int64_t>(std::min<int64_t>(settings.max_pixels, INT_MAX) * 2 + 65536, INT_MAX);
    // The others report damage unasked.
    if (id == AV_CODEC_ID_HEVC) context_->err_recognition |= AV_EF_EXPLODE;
    // A build may have another library's decoder in the place of FFmpeg's, with buffers of its own.
    pooled_ = (codec.capabilities & AV_CODEC_CAP_DR1) != 0 &&
              (id == AV_CODEC_ID_H264 || id == AV_CODEC_ID_HEVC || id == AV_CODEC_ID_VP8 ||
               id == AV_CODEC_ID_VP9);
    if (pooled_) context_->get_buffer2 = pooled_frame;
    const Listener listener;
    if (const int status = avcodec_open2(context_.get(), &codec, nullptr); status < 0) {
      throw BadData("its decoder refuses the header (" + listener.cause(status) +
                    "). Fetch it again");
    }
  }

  void send(const Packet& packet, int64_t tag, bool rough) override {
    av_packet_unref(packet_.get());
    if (packet.extras != nullptr &&
        av_packet_copy_props(packet_.get(), static_cast<const AVPacket*>(packet.extras)) < 0) {
      throw std::bad_alloc();
    }
    packet_->data = const_cast<uint8_t*>(packet.data.data());
    packet_->size = static_cast<int>(packet.data.size());
    // The copy has the zeros behind it that decoders read into. A cut or a joined packet lacks
    // them.
    if (av_packet_make_refcounted(packet_.get()) < 0) throw std::bad_alloc();
    packet_->flags = packet.key ? AV_PKT_FLAG_KEY : 0;
    packet_->pts = tag;
    packet_->dts = AV_NOPTS_VALUE;
    // VP8 could skip it too, but drifts twice as far.
    const bool bears_it =
        context_->codec_id == AV_CODEC_ID_H264 || context_->codec_id == AV_CODEC_ID_HEVC;
    context_->skip_loop_filter = rough && bears_it ? AVDISCARD_ALL : AVDISCARD_DEFAULT;
    const Listener listener;
    note(avcodec_send_packet(context_.get(), packet_.get()), listener);
  }

  void finish() override {
    const Listener listener;
    note(avcodec_send_packet(context_.get(), nullptr), listener);
  }

  const Frame* receive() override {
    const Listener listener;
    const int status = avcodec_receive_frame(context_.get(), held_.get());
    note(status, listener);
    if (status < 0) return nullptr;
    const bool flagged =
        held_->decode_error_flags != 0 || (!unsure_ && (held_->flags & AV_FRAME_FLAG_CORRUPT) != 0);
    frame_ = {raster_of(*held_), held_->pts, flagged || (pooled_ && unfinished(*held_))};
    return &frame_;
  }

  void reset() override {
    const Listener listener;
    avcodec_flush_buffers(context_.get());
    trouble_.reset();
  }

  [[nodiscard]] int delay() const override { return context_->has_b_frames; }

  std::optional<std::string> trouble() override { return std::exchange(trouble_, std::nullopt); }

 private:
  void note(int status, const Listener& listener) {
    const bool failed = status < 0 && status != AVERROR(EAGAIN) && status != AVERROR_EOF;
    if ((failed || listener.concealed()) && !trouble_) trouble_ = listener.cause(status);
  }

  Owned<AVCodecContext> context_;
  Owned<AVPacket> packet_ = owned(av_packet_alloc());
  Owned<AVFrame> held_ = owned(av_frame_alloc());
  bool pooled_ = false;
  // Whether it calls good frames corrupt.
  bool unsure_ = false;
  Frame frame_;
  std::optional<std::string> trouble_;
};

}  // namespace

std::unique_ptr<Decoder> make_decoder(const AVCodecParameters& codec,
                                      const DecoderSettings& settings) {
  return std::make_unique<CodecDecoder>(codec, settings);
}

}  // namespace feedline::video::ffmpeg
