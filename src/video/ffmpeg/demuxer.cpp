#include <algorithm>
#include <cstring>
#include <span>
#include <string_view>
#include <tuple>

#include "video/ffmpeg/input.h"
#include "video/ffmpeg/listener.h"
#include "video/ffmpeg/parts.h"

namespace feedline::video::ffmpeg {
namespace {

int open_nothing(AVFormatContext* /*context*/, AVIOContext** /*opened*/, const char* /*url*/,
                 int /*flags*/, AVDictionary** /*options*/) {
  return AVERROR(EPERM);
}

bool is_video(const AVStream* stream) {
  return stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO &&
         (stream->disposition & AV_DISPOSITION_ATTACHED_PIC) == 0;
}

// The ffmpeg program's: the largest picture wins, and the default stream has a head start.
int64_t merit(const AVStream* stream) {
  if (!is_video(stream)) return -1;
  const bool preferred = (stream->disposition & AV_DISPOSITION_DEFAULT) != 0;
  return (int64_t{stream->codecpar->width} * stream->codecpar->height) + (preferred ? 5000000 : 0);
}

std::optional<std::array<int32_t, 9>> display_matrix(const AVStream& stream) {
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 30, 100)
  const std::span all(stream.codecpar->coded_side_data, stream.codecpar->nb_coded_side_data);
#else
  const std::span all(stream.side_data, stream.nb_side_data);
#endif
  std::array<int32_t, 9> matrix{};
  for (const AVPacketSideData& side : all) {
    if (side.type != AV_PKT_DATA_DISPLAYMATRIX || side.size < sizeof(matrix)) continue;
    std::memcpy(matrix.data(), side.data, sizeof(matrix));
    return matrix;
  }
  return std::nullopt;
}

bool has(const AVPacket& packet, AVPacketSideDataType type) {
  return av_packet_get_side_data(&packet, type, nullptr) != nullptr;
}

class FormatDemuxer final : public Demuxer {
 public:
  FormatDemuxer(const io::Object& stored, const char* format, bool probe)
      : format_(format), input_(stored) {
    const Listener listener;
    open(probe, listener);
    // Probing opens a decoder for every stream, some under FFmpeg's global lock, and decodes
    // frames. It costs more than all else that opening does.
    if (probe || needs_probe()) {
      avformat_find_stream_info(context_.get(), nullptr);
      input_.rethrow();
    }
    choose();
  }

  [[nodiscard]] const Stream& stream() const override { return stream_; }

  const Packet* next() override {
    const Listener listener(context_.get());
    int status = 0;
    do {
      av_packet_unref(held_.get());
      status = av_read_frame(context_.get(), held_.get());
    } while (status >= 0 && (held_->stream_index != chosen_->index || held_->size == 0));
    input_.rethrow();
    // Matroska's demuxer passes over damage, and only its log tells.
    const bool passed_over = format_ == "matroska" && listener.complained();
    if (passed_over || (status < 0 && status != AVERROR_EOF)) {
      throw BadData("its container is damaged (" + listener.cause(status) + "). Fetch it again");
    }
    if (status < 0) return nullptr;
    if (has(*held_, AV_PKT_DATA_ENCRYPTION_INFO)) {
      throw BadData("it is encrypted. Use a copy that is not");
    }
    const bool extras = has(*held_, AV_PKT_DATA_NEW_EXTRADATA) || has(*held_, AV_PKT_DATA_PALETTE);
    packet_ = {.data = {held_->data, static_cast<size_t>(held_->size)},
               .position = held_->pos,
               .pts = held_->pts,
               .dts = held_->dts,
               .duration = held_->duration,
               .key = (held_->flags & AV_PKT_FLAG_KEY) != 0,
               .discarded = (held_->flags & AV_PKT_FLAG_DISCARD) != 0,
               .corrupt = (held_->flags & AV_PKT_FLAG_CORRUPT) != 0,
               .extras = extras ? held_.get() : nullptr};
    return &packet_;
  }

  void skim(std::vector<ByteRange> payloads) override { input_.skim(std::move(payloads)); }

  bool seek(int64_t position, int64_t ticks) override {
    const Listener listener;
    const bool by_bytes = format_ == "mpegts";
    if (!by_bytes && ticks == kNoTime) return false;
    const int status = av_seek_frame(context_.get(), chosen_->index, by_bytes ? position : ticks,
                                     by_bytes ? AVSEEK_FLAG_BYTE : AVSEEK_FLAG_BACKWARD);
    input_.rethrow();
    return status >= 0;
  }

  [[nodiscard]] std::unique_ptr<Decoder> decoder(const DecoderSettings& settings) const override {
    return make_decoder(*chosen_->codecpar, settings);
  }
  [[nodiscard]] std::unique_ptr<Parser> parser() const override {
    return make_parser(*chosen_->codecpar);
  }

 private:
  [[nodiscard]] std::span<AVStream*> streams() const {
    return {context_->streams, context_->nb_streams};
  }

  void open(bool probe, const Listener& listener) {
    const AVInputFormat* const format = av_find_input_format(format_.c_str());
    if (format == nullptr) {
      throw BadData("this build of FFmpeg reads no " + format_ + ". Install a fuller one");
    }
    AVFormatContext* context = owned(avformat_alloc_context()).release();
    context->pb = input_.context();
    // A file may name other files and addresses. Each of these two refuses them.
    context->io_open = open_nothing;
    av_opt_set(context, "protocol_whitelist", "none", 0);
    // Guessed times would hide that the container has none. Whole frames need no parser.
    if (!probe) context->flags |= AVFMT_FLAG_NOFILLIN;
    if (!probe && (format_ == "mov" || format_ == "matroska")) context->flags |= AVFMT_FLAG_NOPARSE;
    const int status = avformat_open_input(&context, "", format, nullptr);
    context_.reset(context);
    input_.rethrow();
    if (status < 0) {
      throw BadData("its header is damaged or incomplete (" + listener.cause(status) +
                    "). Fetch it again");
    }
  }

  [[nodiscard]] bool needs_probe() const {
    if (format_ == "mpegts") return std::ranges::count_if(streams(), is_video) != 1;
    return (context_->ctx_flags & AVFMTCTX_NOHEADER) != 0;
  }

  void choose() {
    const auto best = std::ranges::max_element(streams(), {}, merit);
    if (best == streams().end() || !is_video(*best)) {
      const bool audio = std::ranges::any_of(streams(), [](const AVStream* stream) {
        return stream->codecpar->codec_type == AVMEDIA_TYPE_AUDIO;
      });
      throw BadData(audio ? "it holds audio and no video. Remove it from the data"
                          : "it holds no video stream. Fetch it again, or remove it from the data");
    }
    chosen_ = *best;
    for (AVStream* stream : streams()) {
      if (stream != chosen_) stream->discard = AVDISCARD_ALL;
    }
    if (chosen_->time_base.num <= 0 || chosen_->time_base.den <= 0) chosen_->time_base = {1, 25};
    const AVCodecParameters& codec = *chosen_->codecpar;
    stream_ = {
        .codec = avcodec_get_name(codec.codec_id),
        .pixel_format = format_name(codec.format),
        .extradata = {codec.extradata, codec.extradata + codec.extradata_size},
        .size = {codec.width, codec.height},
        .display_matrix = display_matrix(*chosen_),
        .tick = {chosen_->time_base.num, chosen_->time_base.den},
        .untimed = format_ == "avi" || format_ == "asf",
        .delay = codec.video_delay,
        .claims = {.stream = chosen_->index,
                   .video_streams = static_cast<int>(std::ranges::count_if(streams(), is_video)),
                   .frames = chosen_->nb_frames,
                   .duration_ticks = std::max<int64_t>(chosen_->duration, 0),
                   .frame_rate = {chosen_->avg_frame_rate.num, chosen_->avg_frame_rate.den},
                   .duration_s =
                       static_cast<double>(std::max<int64_t>(context_->duration, 0)) / AV_TIME_BASE,
                   .rotate_tag = av_dict_get(chosen_->metadata, "rotate", nullptr, 0) != nullptr}};
  }

  std::string format_;
  Input input_;
  Owned<AVFormatContext> context_;
  Owned<AVPacket> held_ = owned(av_packet_alloc());
  AVStream* chosen_ = nullptr;
  Stream stream_;
  Packet packet_;
};

}  // namespace

std::unique_ptr<Demuxer> make_demuxer(const io::Object& stored, const char* format, bool probe) {
  return std::make_unique<FormatDemuxer>(stored, format, probe);
}

}  // namespace feedline::video::ffmpeg
