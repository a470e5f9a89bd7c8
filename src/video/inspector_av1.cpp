// A packet is a temporal unit: any hidden frames, and then one that is displayed. The names in
// comments are those of the AV1 specification.
#include <optional>

#include "video/bits.h"
#include "video/inspector.h"

namespace feedline::video {
namespace {

// What a frame's header depends on, up to refresh_frame_flags.
struct Sequence {
  bool chooses_screen_tools = false;
  bool screen_tools = false;
  bool chooses_integer_motion = false;
  int order_hint_bits = 0;
};

// None for the rare tools that add fields to a frame's header.
std::optional<Sequence> read_sequence(Bits bits) {
  bits.skip(4);
  if (bits.flag()) return std::nullopt;  // reduced_still_picture_header
  if (bits.flag()) {                     // timing_info_present_flag
    bits.skip(64);
    if (bits.flag()) bits.golomb();
    if (bits.flag()) return std::nullopt;  // decoder_model_info_present_flag
  }
  const bool display_delays = bits.flag();
  if (bits.number(5) != 0) return std::nullopt;  // operating_points_cnt_minus_1
  bits.skip(12);
  if (bits.number(5) > 7) bits.skip(1);
  if (display_delays && bits.flag()) bits.skip(4);
  const uint32_t width_bits = bits.number(4) + 1;
  bits.skip(width_bits + bits.number(4) + 1);
  if (bits.flag()) return std::nullopt;  // frame_id_numbers_present_flag
  bits.skip(7);
  const bool order_hints = bits.flag();
  if (order_hints) bits.skip(2);
  Sequence sequence;
  sequence.chooses_screen_tools = bits.flag();
  sequence.screen_tools = sequence.chooses_screen_tools || bits.flag();
  if (sequence.screen_tools) {
    sequence.chooses_integer_motion = bits.flag();
    if (!sequence.chooses_integer_motion) bits.skip(1);
  }
  if (order_hints) sequence.order_hint_bits = static_cast<int>(bits.number(3)) + 1;
  return bits.overran() ? std::nullopt : std::optional(sequence);
}

// Of a displayed inter frame, from after show_frame.
bool refreshes_nothing(Bits bits, const Sequence& sequence) {
  const bool resilient = bits.flag();
  bits.skip(1);
  const bool screen_tools = sequence.chooses_screen_tools ? bits.flag() : sequence.screen_tools;
  if (screen_tools && sequence.chooses_integer_motion) bits.skip(1);
  bits.skip(1 + sequence.order_hint_bits + (resilient ? 0 : 3));
  return bits.number(8) == 0 && !bits.overran();
}

class Av1Inspector final : public Inspector {
 public:
  explicit Av1Inspector(Bytes extradata) {
    if (extradata.size() > 4) inspect(extradata.subspan(4));
  }

  PacketTraits inspect(Bytes packet) override {
    PacketTraits traits;
    traits.essential_bytes = packet.size();
    int frames = 0;
    for (size_t at = 0; at < packet.size();) {
      const size_t start = at;
      const std::optional<Bytes> body = next_body(packet, at);
      if (!body) {
        traits.irregular = true;
        traits.essential_bytes = packet.size();
        break;
      }
      const int type = packet[start] >> 3 & 15;
      if (type != kSequence && type != kFrameHeader && type != kFrame) continue;
      traits.essential_bytes = packet.size();
      if (type == kSequence) {
        sequence_ = read_sequence(Bits(*body));
      } else if (read_frame(Bits(*body), frames++ == 0, traits)) {
        traits.essential_bytes = frames == 1 && !has_sequence(packet, start) ? 0 : start;
      }
    }
    traits.irregular = traits.irregular || traits.pictures != 1;
    return traits;
  }

 private:
  static constexpr int kSequence = 1;
  static constexpr int kFrameHeader = 3;
  static constexpr int kFrame = 6;

  // Moves `at` past one OBU.
  static std::optional<Bytes> next_body(Bytes packet, size_t& at) {
    const uint8_t header = packet[at];
    at += (header & 4) == 0 ? 1 : 2;
    if (header >> 7 != 0 || at > packet.size()) return std::nullopt;
    const bool sized = (header & 2) != 0;
    uint64_t size = sized ? 0 : packet.size() - at;
    for (int shift = 0; sized; shift += 7) {
      if (at == packet.size() || shift == 56) return std::nullopt;
      size |= uint64_t{packet[at] & 127U} << shift;
      if (packet[at++] < 128) break;
    }
    if (size > packet.size() - at) return std::nullopt;
    at += size;
    return packet.subspan(at - size, size);
  }

  // Requires whole OBUs before `end`.
  static bool has_sequence(Bytes packet, size_t end) {
    for (size_t at = 0; at < end; next_body(packet, at)) {
      if ((packet[at] >> 3 & 15) == kSequence) return true;
    }
    return false;
  }

  // Whether no other frame needs it.
  bool read_frame(Bits bits, bool first, PacketTraits& traits) const {
    const bool repeated = bits.flag();
    const uint32_t type = bits.number(2);
    if (!repeated && !bits.flag()) return false;
    ++traits.pictures;
    if (repeated) return false;
    if (type == 0 && first) traits.access = Access::kClosed;
    return type == 1 && sequence_ && refreshes_nothing(bits, *sequence_);
  }

  std::optional<Sequence> sequence_;
};

}  // namespace

std::unique_ptr<Inspector> av1_inspector(Bytes extradata) {
  return std::make_unique<Av1Inspector>(extradata);
}

}  // namespace feedline::video
