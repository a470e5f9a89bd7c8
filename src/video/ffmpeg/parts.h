#pragma once

#include <memory>

#include "video/backend.h"
#include "video/ffmpeg/libraries.h"

// Each of these has a file of its own.
namespace feedline::video::ffmpeg {

std::unique_ptr<Demuxer> make_demuxer(const io::Object& stored, const char* format, bool probe);
std::unique_ptr<Decoder> make_decoder(const AVCodecParameters& codec,
                                      const DecoderSettings& settings);
std::unique_ptr<Parser> make_parser(const AVCodecParameters& codec);
std::unique_ptr<Scaler> make_scaler();

// An AVCodecContext::get_buffer2 that takes its memory from Feedline's pool. FFmpeg's own pool dies
// with each decoder, and fresh pages for each clip cost as much as several frames do.
int pooled_frame(AVCodecContext* context, AVFrame* frame, int flags);
// Whether the decoder has never written the last pixels of a frame from pooled_frame().
bool unfinished(const AVFrame& frame);

}  // namespace feedline::video::ffmpeg
