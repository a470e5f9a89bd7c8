#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "video/backend.h"

namespace feedline::video {

// Six days at 30 frames a second.
inline constexpr size_t kMostPackets = size_t{1} << 24;

// Which packet holds which frame, and where decoding can start. Packets are numbered as stored.
struct Index {
  struct Entry {
    int64_t position = -1;
    int32_t bytes = 0;
    // Negative if it is not displayed.
    int32_t frame : 30 = -1;
    bool key : 1 = false;
    // It follows a start and is displayed before it, so it may need the packets before that start.
    bool leading : 1 = false;
  };
  struct Start {
    int32_t packet = 0;
    int32_t first_frame = 0;
    // What the demuxer seeks by.
    int64_t ticks = 0;
  };
  // See PacketTraits::preamble.
  struct Preamble {
    int32_t packet = 0;
    std::vector<uint8_t> bytes;
  };
  // A frame as decoding from the first packet gave it.
  struct Witness {
    uint64_t digest = 0;
    bool damaged = false;
  };

  Numbering numbering = Numbering::kIndex;
  // Of the first frame, as far as headers tell.
  Size size;
  std::string pixel_format;
  // How many frames the decoder has to hold back.
  int delay = 0;
  bool hides_frames = false;
  bool orderly = false;
  // For kIndex: whether the first packet has parameter sets of its own, as in a file of joined
  // parts.
  bool inline_parameters = false;
  Timeline timeline;
  std::vector<Entry> packets;
  // For each frame.
  std::vector<int32_t> packet_of;
  // Ascending in both. The first is packet 0, for frame 0.
  std::vector<Start> starts;
  std::vector<Preamble> preambles;
  // For each frame, if the numbering is kDecoded.
  std::vector<Witness> witnesses;

  // Takes what the first packet says over what the container does.
  void adopt(const Headers& first);
  [[nodiscard]] const Start& start_for(int64_t frame) const;
  // What a decoder that begins at `start` has missed.
  [[nodiscard]] std::vector<uint8_t> preamble_for(const Start& start) const;
  [[nodiscard]] size_t memory_bytes() const;
};

}  // namespace feedline::video
