#pragma once

#include <cstdint>
#include <optional>

#include "video/backend.h"
#include "video/container.h"
#include "video/index.h"

// The three ways to number frames. Each uses up a demuxer that has given no packet yet. The first
// two give nothing for a stream on which they could be wrong.
namespace feedline::video {

// From an MP4's tables and its first few packets.
std::optional<Index> survey_table(Demuxer& demuxer, const io::Object& stored,
                                  const Container& container);
// From the headers of all packets.
std::optional<Index> survey_packets(Demuxer& demuxer);
// From decoding all packets. The demuxer has probed the stream, as the ffmpeg program does.
Index survey_frames(Demuxer& demuxer, int64_t max_pixels);

}  // namespace feedline::video
