#include "video/inspector.h"

#include <cstring>

#include "video/bits.h"

namespace feedline::video {
namespace {

// Every VP8 and VP9 frame leaves probabilities or motion for the next, so each is essential.
PacketTraits essential(Bytes packet) {
  PacketTraits traits;
  traits.essential_bytes = packet.size();
  return traits;
}

class IntraInspector final : public Inspector {
 public:
  [[nodiscard]] bool intra_only() const override { return true; }

  PacketTraits inspect(Bytes /*packet*/) override {
    PacketTraits traits;
    traits.pictures = 1;
    traits.access = Access::kClosed;
    return traits;
  }
};

class Vp8Inspector final : public Inspector {
 public:
  PacketTraits inspect(Bytes packet) override {
    PacketTraits traits = essential(packet);
    traits.irregular = packet.size() < 3;
    if (traits.irregular) return traits;
    traits.pictures = packet[0] >> 4 & 1;
    if ((packet[0] & 1) == 0) traits.access = Access::kClosed;
    return traits;
  }
};

class Vp9Inspector final : public Inspector {
 public:
  PacketTraits inspect(Bytes packet) override {
    PacketTraits traits = essential(packet);
    size_t at = 0;
    for (const size_t size : frame_sizes(packet)) {
      Bits bits(packet.subspan(at, std::min(size, packet.size() - at)));
      traits.irregular = traits.irregular || bits.number(2) != 2 || size > packet.size() - at;
      if (traits.irregular) break;
      if (bits.number(2) == 3) bits.skip(1);
      const bool repeated = bits.flag();
      if (!repeated && !bits.flag() && at == 0) traits.access = Access::kClosed;
      traits.pictures += repeated || bits.flag() ? 1 : 0;
      at += size;
    }
    return traits;
  }

 private:
  // A superframe ends with the sizes of its frames, between two equal bytes.
  static std::vector<size_t> frame_sizes(Bytes packet) {
    const uint8_t marker = packet.empty() ? 0 : packet.back();
    const size_t width = (marker >> 3 & 3) + 1;
    std::vector<size_t> sizes((marker & 7) + 1);
    const size_t table = 2 + (width * sizes.size());
    if (marker >> 5 != 6 || packet.size() < table || packet.last(table)[0] != marker) {
      return {packet.size()};
    }
    for (size_t byte = 0; byte < table - 2; ++byte) {
      sizes[byte / width] |= size_t{packet.last(table)[1 + byte]} << (8 * (byte % width));
    }
    return sizes;
  }
};

class Mpeg4Inspector final : public Inspector {
 public:
  [[nodiscard]] Ordering ordering() const override { return Ordering::kByType; }

  PacketTraits inspect(Bytes packet) override {
    constexpr uint8_t kGroup = 0xB3;
    constexpr uint8_t kPicture = 0xB6;
    PacketTraits traits = essential(packet);
    for (size_t at = next_start_code(packet, 0); at + 4 < packet.size();) {
      const size_t end = next_start_code(packet, at + 3);
      const uint8_t code = packet[at + 3];
      if (code == kPicture) {
        ++traits.pictures;
        const int type = packet[at + 4] >> 6;
        traits.bidirectional = type == 2;
        if (type == 0) traits.access = Access::kOpen;
        // A picture this short may be "not coded", and releases of FFmpeg differ over those.
        traits.irregular = traits.irregular || end - at <= 8;
      } else if (code != kGroup && traits.pictures == 0) {
        traits.preamble.insert(traits.preamble.end(), packet.data() + at, packet.data() + end);
      }
      at = end;
    }
    traits.irregular = traits.irregular || traits.pictures != 1;
    if (traits.bidirectional && !traits.irregular && traits.preamble.empty()) {
      traits.essential_bytes = 0;
    }
    return traits;
  }
};

}  // namespace

size_t next_start_code(Bytes bytes, size_t from) {
  for (size_t at = from + 2; at < bytes.size(); ++at) {
    const void* const one = std::memchr(&bytes[at], 1, bytes.size() - at);
    if (one == nullptr) break;
    at = static_cast<const uint8_t*>(one) - bytes.data();
    if (bytes[at - 1] == 0 && bytes[at - 2] == 0) return at - 2;
  }
  return bytes.size();
}

std::unique_ptr<Inspector> inspector_for(std::string_view codec, Bytes extradata) {
  if (codec == "h264") return h264_inspector(extradata);
  if (codec == "hevc") return hevc_inspector(extradata);
  if (codec == "av1") return av1_inspector(extradata);
  if (codec == "vp8") return std::make_unique<Vp8Inspector>();
  if (codec == "vp9") return std::make_unique<Vp9Inspector>();
  if (codec == "mpeg4") return std::make_unique<Mpeg4Inspector>();
  if (codec == "mjpeg" || codec == "prores" || codec == "dnxhd") {
    return std::make_unique<IntraInspector>();
  }
  return nullptr;
}

}  // namespace feedline::video
