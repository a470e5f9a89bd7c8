#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "base/buffer.h"

namespace feedline::video {

// Whether decoding can begin at a packet, and give exact frames from its own on.
enum class Access : uint8_t {
  kNone,
  kOpen,    // Later packets may hold earlier frames, which need the packets before it.
  kClosed,  // The count of pictures starts again too.
};

// What the first bytes of a packet's parts say.
struct PacketTraits {
  // The frames that it displays.
  int pictures = 0;
  Access access = Access::kNone;
  // The leading part of it that other frames need. Zero for a frame that nothing refers to.
  size_t essential_bytes = 0;
  // In MPEG-4, it is displayed before the last picture that was not.
  bool bidirectional = false;
  // Only a decoder can tell what is displayed round it.
  bool irregular = false;
  // A run of zeros has replaced some of its data, as in a download with a part missing.
  bool holed = false;
  // What holds for later packets too, such as parameter sets, ready to be put before one.
  std::vector<uint8_t> preamble;
  // Whether that includes parameter sets of H.264 or HEVC.
  bool parameters = false;
};

// How a codec's packets tell the order of display.
enum class Ordering : uint8_t { kAsStored, kByType, kByCount };

// Reads any bytes safely, and claims nothing for those that make no sense. It remembers headers, so
// it has to see the packets that the decoder sees.
class Inspector {
 public:
  Inspector() = default;
  Inspector(const Inspector&) = delete;
  Inspector& operator=(const Inspector&) = delete;
  virtual ~Inspector() = default;

  [[nodiscard]] virtual Ordering ordering() const { return Ordering::kAsStored; }
  [[nodiscard]] virtual bool intra_only() const { return false; }
  virtual PacketTraits inspect(Bytes packet) = 0;
};

// Null for a codec whose packets are not known to hold a frame each.
std::unique_ptr<Inspector> inspector_for(std::string_view codec, Bytes extradata);

std::unique_ptr<Inspector> h264_inspector(Bytes extradata);
std::unique_ptr<Inspector> hevc_inspector(Bytes extradata);
std::unique_ptr<Inspector> av1_inspector(Bytes extradata);

// The offset of the next 00 00 01, or the size.
size_t next_start_code(Bytes bytes, size_t from);

}  // namespace feedline::video
