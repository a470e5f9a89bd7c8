#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "video/backend.h"
#include "video/index.h"
#include "video/packet_reader.h"

namespace feedline::video {

// The stream is not as its index has it. A dearer numbering may do better.
struct Contradiction {};

// Decodes the frames that a request names. After it has thrown, it can be used again.
class Player : public Interface {
 public:
  using Show = std::function<void(size_t place, const Raster& raster)>;

  // Requires frames that exist. Throws Contradiction, BadData and StorageError.
  virtual void play(const Request& request, const Show& show) = 0;
};

// What a player works with. All must outlive it.
struct Stage {
  const Index& index;
  PacketReader& packets;
  Effort& effort;
  int64_t max_pixels = 0;

  [[nodiscard]] std::unique_ptr<Decoder> new_decoder() const {
    return packets.demuxer().decoder(
        {index.delay, max_pixels, index.numbering != Numbering::kDecoded});
  }
};

// For kIndex and kPackets: each packet holds a known frame, so only those that matter are decoded.
std::unique_ptr<Player> planning_player(const Stage& stage);
// For kDecoded: it counts frames from a keyframe, and checks each against its witness.
std::unique_ptr<Player> counting_player(const Stage& stage);

[[noreturn]] void fail_as_damaged(int64_t frame, const std::string& cause);

}  // namespace feedline::video
