// H.264 and HEVC, whose packets are runs of NAL units.
#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <optional>

#include "base/text.h"
#include "video/bits.h"
#include "video/inspector.h"

namespace feedline::video {
namespace {

struct Unit {
  Bytes body;
  // With its length or its start code.
  Bytes framed;
};

// With `length_bytes` of zero, start codes part the units. False if the lengths do not add up.
template <typename Visit>
bool for_each_unit(Bytes packet, size_t length_bytes, const Visit& visit) {
  const size_t prefix = length_bytes == 0 ? 3 : length_bytes;
  size_t at = length_bytes == 0 ? next_start_code(packet, 0) : 0;
  while (at + prefix < packet.size()) {
    const size_t body = at + prefix;
    const size_t size = length_bytes == 0
                            ? next_start_code(packet, body) - body
                            : Bits(packet.subspan(at)).number(8 * static_cast<int>(prefix));
    if (size > packet.size() - body) return false;
    if (size > 0) visit(Unit{packet.subspan(body, size), packet.subspan(at, prefix + size)});
    at = body + size;
  }
  return true;
}

void keep(const Unit& unit, PacketTraits& traits) {
  traits.preamble.insert(traits.preamble.end(), unit.framed.begin(), unit.framed.end());
}

// A unit never holds three zeros in a row. Some writers do add them at its end, or a start code.
bool has_hole(const Unit& unit) {
  constexpr std::array<uint8_t, 16> kZeros{};
  const auto* const run = static_cast<const uint8_t*>(
      ::memmem(unit.body.data(), unit.body.size(), kZeros.data(), kZeros.size()));
  if (run == nullptr) return false;
  const Bytes rest = unit.body.subspan(run - unit.body.data());
  const auto after = std::ranges::find_if(rest, std::identity());
  return after != rest.end() && *after != 1;
}

// Whether an H.264 SEI says that frames are exact from this one on.
bool recovers_at_once(Bytes escaped) {
  std::vector<uint8_t> bytes;
  for (size_t at = 1; at < escaped.size(); ++at) {
    const bool escape = at > 2 && escaped[at] == 3 && escaped[at - 1] == 0 && escaped[at - 2] == 0;
    if (!escape) bytes.push_back(escaped[at]);
  }
  size_t at = 0;
  const auto summed = [&] {
    size_t sum = 0;
    while (at < bytes.size() && bytes[at] == 255) sum += bytes[at++];
    return sum + (at < bytes.size() ? bytes[at++] : 0);
  };
  while (at < bytes.size()) {
    const size_t type = summed();
    const size_t size = summed();
    // No frames to wait for, and an exact match.
    if (type == 6) return at < bytes.size() && bytes[at] >> 6 == 3;
    at += size;
  }
  return false;
}

class H264Inspector final : public Inspector {
 public:
  explicit H264Inspector(Bytes extradata)
      : length_bytes_(extradata.size() > 4 && extradata[0] == 1 ? (extradata[4] & 3) + 1 : 0) {}

  [[nodiscard]] Ordering ordering() const override { return Ordering::kByCount; }

  PacketTraits inspect(Bytes packet) override {
    PacketTraits traits;
    bool needed = false;
    bool recovers = false;
    bool intra = true;
    const bool whole = for_each_unit(packet, length_bytes_, [&](const Unit& unit) {
      const int type = unit.body[0] & 31;
      if (type == kSlice || type == kIdr) {
        Bits header(unit.body.subspan(1));
        traits.pictures += header.golomb() == 0 ? 1 : 0;
        traits.holed = traits.holed || has_hole(unit);
        intra = intra && header.golomb() % 5 == 2;
        needed = needed || unit.body[0] >> 5 != 0;
        if (type == kIdr) traits.access = Access::kClosed;
      } else if (type == kSei) {
        recovers = recovers || recovers_at_once(unit.body);
        // FFmpeg makes up for the faults of the release of x264 that this names.
        const std::string_view start = text_of(unit.body).substr(0, 64);
        if (start.find("x264 - core") != std::string_view::npos) keep(unit, traits);
      } else if (type == kSps || type == kPps) {
        traits.parameters = true;
        keep(unit, traits);
      } else if (type != kDelimiter && type != kFiller) {
        needed = true;
      }
    });
    traits.irregular = !whole || traits.pictures != 1;
    if (traits.access == Access::kNone && recovers && intra) traits.access = Access::kOpen;
    if (needed || traits.irregular || !traits.preamble.empty()) {
      traits.essential_bytes = packet.size();
    }
    return traits;
  }

 private:
  static constexpr int kSlice = 1;
  static constexpr int kIdr = 5;
  static constexpr int kSei = 6;
  static constexpr int kSps = 7;
  static constexpr int kPps = 8;
  static constexpr int kDelimiter = 9;
  static constexpr int kFiller = 12;

  size_t length_bytes_;
};

class HevcInspector final : public Inspector {
 public:
  explicit HevcInspector(Bytes extradata) {
    const bool record = extradata.size() > 22 && (extradata[0] | extradata[1] | extradata[2]) > 0 &&
                        next_start_code(extradata, 0) > 1;
    if (record) {
      length_bytes_ = (extradata[21] & 3) + 1;
      read_record(extradata);
    } else {
      for_each_unit(extradata, 0, [&](const Unit& unit) { note_layers(unit.body); });
    }
  }

  [[nodiscard]] Ordering ordering() const override { return Ordering::kByCount; }

  PacketTraits inspect(Bytes packet) override {
    PacketTraits traits;
    bool needed = false;
    const bool whole = for_each_unit(packet, length_bytes_, [&](const Unit& unit) {
      Bits bits(unit.body);
      const uint32_t type = bits.number(7) & 63;
      if (bits.number(6) != 0) return;  // Of another view, or of transparency.
      const uint32_t layers = bits.number(3);
      if (type < kVps) {
        traits.pictures += bits.flag() ? 1 : 0;
        traits.holed = traits.holed || has_hole(unit);
        // An even type is unused by its own temporal layer, and higher ones may still use it.
        needed = needed || type >= kFirstAccess || type % 2 == 1 || layers != layers_;
        if (type < kFirstAccess) return;
        traits.access = type == kCleanAccess ? Access::kOpen : Access::kClosed;
        // A broken link, or an order to drop the frames that wait for display.
        const bool drops = bits.flag() && type != kCleanAccess;
        traits.irregular = traits.irregular || drops || type == kFirstAccess;
      } else if (type <= kPps) {
        note_layers(unit.body);
        traits.parameters = true;
        keep(unit, traits);
      } else if (type == kEndOfSequence || type == kEndOfStream) {
        traits.irregular = true;
      }
    });
    traits.irregular = traits.irregular || !whole || traits.pictures != 1;
    if (needed || traits.irregular || !traits.preamble.empty()) {
      traits.essential_bytes = packet.size();
    }
    return traits;
  }

 private:
  static constexpr uint32_t kFirstAccess = 16;
  static constexpr uint32_t kCleanAccess = 21;
  static constexpr uint32_t kVps = 32;
  static constexpr uint32_t kSps = 33;
  static constexpr uint32_t kPps = 34;
  static constexpr uint32_t kEndOfSequence = 36;
  static constexpr uint32_t kEndOfStream = 37;

  void note_layers(Bytes unit) {
    if (unit.size() < 3 || unit[0] != kSps << 1 || unit[1] >> 3 != 0) return;
    layers_ = std::max(layers_.value_or(0), (unit[2] >> 1 & 7U) + 1);
  }

  // It ends with arrays of units, each behind a length of two bytes.
  void read_record(Bytes record) {
    size_t at = 23;
    for (int array = 0; array < record[22] && at + 3 <= record.size(); ++array) {
      uint32_t units = Bits(record.subspan(at + 1)).number(16);
      for (at += 3; units > 0 && at + 2 <= record.size(); --units) {
        note_layers(record.subspan(at + 2));
        at += 2 + Bits(record.subspan(at)).number(16);
      }
    }
  }

  size_t length_bytes_ = 0;
  // Temporal ones.
  std::optional<uint32_t> layers_;
};

}  // namespace

std::unique_ptr<Inspector> h264_inspector(Bytes extradata) {
  return std::make_unique<H264Inspector>(extradata);
}

std::unique_ptr<Inspector> hevc_inspector(Bytes extradata) {
  return std::make_unique<HevcInspector>(extradata);
}

}  // namespace feedline::video
