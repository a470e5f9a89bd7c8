#include "video/ffmpeg/listener.h"
#include "video/ffmpeg/parts.h"

namespace feedline::video::ffmpeg {
namespace {

// A packet that was read in place has only a Buffer's slack behind it.
static_assert(Buffer::kSlackBytes >= AV_INPUT_BUFFER_PADDING_SIZE);

class CodecParser final : public Parser {
 public:
  CodecParser(Owned<AVCodecParserContext> parser, const AVCodecParameters& codec)
      : parser_(std::move(parser)) {
    parser_->flags |= PARSER_FLAG_COMPLETE_FRAMES;
    if (avcodec_parameters_to_context(context_.get(), &codec) < 0) throw std::bad_alloc();
  }

  Headers parse(Bytes packet) override {
    const Listener listener;
    uint8_t* whole = nullptr;
    int whole_bytes = 0;
    av_parser_parse2(parser_.get(), context_.get(), &whole, &whole_bytes, packet.data(),
                     static_cast<int>(packet.size()), AV_NOPTS_VALUE, AV_NOPTS_VALUE, -1);
    const bool field = context_->codec_id == AV_CODEC_ID_H264 &&
                       (parser_->picture_structure == AV_PICTURE_STRUCTURE_TOP_FIELD ||
                        parser_->picture_structure == AV_PICTURE_STRUCTURE_BOTTOM_FIELD);
    const Size size = parser_->width > 0 ? Size{parser_->width, parser_->height}
                                         : Size{context_->width, context_->height};
    return {size, format_name(parser_->format), parser_->output_picture_number, field};
  }

 private:
  Owned<AVCodecContext> context_ = owned(avcodec_alloc_context3(nullptr));
  Owned<AVCodecParserContext> parser_;
};

}  // namespace

std::unique_ptr<Parser> make_parser(const AVCodecParameters& codec) {
  Owned<AVCodecParserContext> parser(av_parser_init(codec.codec_id));
  return parser ? std::make_unique<CodecParser>(std::move(parser), codec) : nullptr;
}

}  // namespace feedline::video::ffmpeg
