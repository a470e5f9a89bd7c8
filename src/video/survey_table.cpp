#include <algorithm>
#include <numeric>

#include "video/inspector.h"
#include "video/listing.h"
#include "video/packet_reader.h"
#include "video/survey.h"

namespace feedline::video {
namespace {

// Whether the first packets are what the table says. Takes the size and the preamble from them.
bool head_agrees(const Demuxer& demuxer, Inspector& inspector, const io::Object& stored,
                 Index& index) {
  // Some writers leave out the order of display. B-frames would then show within this many packets.
  constexpr int kTelling = 32;
  // And a table that lists no keyframes calls every packet one.
  const bool all_keys = !inspector.intra_only() &&
                        std::ranges::all_of(index.packets, [](auto& it) { return it.key; });
  const bool doubtful =
      all_keys || (index.delay == 0 && inspector.ordering() != Ordering::kAsStored);
  const int count = std::min<int>(doubtful ? kTelling : 1, static_cast<int>(index.packets.size()));
  const std::unique_ptr<Parser> parser = demuxer.parser();
  int last_order = 0;
  for (int packet = 0; packet < count; ++packet) {
    const Buffer data = read_in_place(stored, index.packets[packet]);
    PacketTraits traits = inspector.inspect(data.bytes());
    const Headers headers = parser ? parser->parse(data.bytes()) : Headers();
    if (traits.irregular || traits.pictures != 1 || traits.bidirectional || headers.field) {
      return false;
    }
    if ((packet == 0 || all_keys) && traits.access == Access::kNone) return false;
    if (packet == 0) {
      index.adopt(headers);
      index.inline_parameters = traits.parameters;
      if (!traits.preamble.empty()) index.preambles.push_back({0, std::move(traits.preamble)});
    } else if (traits.access != Access::kClosed && headers.order < last_order) {
      return false;
    }
    last_order = headers.order;
  }
  return true;
}

// Where cuts were joined without encoding, times overlap. Writers then set them one tick apart, in
// the order of storage, so they no longer tell the order of display.
bool times_were_forced(const Listing::Items& items) {
  int64_t latest = kNoTime;
  size_t crowded = 0;
  for (size_t at = 0; at < items.size(); ++at) {
    if (items[at].start && items[at].pts < latest) return true;
    latest = std::max(latest, items[at].pts);
    crowded += at > 0 && items[at].dts == items[at - 1].dts + 1 ? 1 : 0;
  }
  // With a coarse clock, one tick is the usual distance.
  return crowded > 0 && crowded < items.size() / 2;
}

}  // namespace

std::optional<Index> survey_table(Demuxer& demuxer, const io::Object& stored,
                                  const Container& container) {
  const Stream& stream = demuxer.stream();
  const std::unique_ptr<Inspector> inspector = inspector_for(stream.codec, stream.extradata);
  if (!inspector || container.payloads.empty()) return std::nullopt;
  // Shorter ones may be "not coded".
  const size_t least_bytes = inspector->ordering() == Ordering::kByType ? 17 : 1;
  demuxer.skim(container.payloads);
  Listing listing;
  while (const Packet* const packet = demuxer.next()) {
    Listing::Item& item = listing.add(*packet);
    item.start = packet->key;
    if (item.pts == kNoTime || packet->extras != nullptr || packet->corrupt ||
        packet->data.size() < least_bytes) {
      return std::nullopt;
    }
  }
  const Listing::Items& items = listing.items();
  if (inspector->ordering() != Ordering::kAsStored && times_were_forced(items)) return std::nullopt;
  std::vector<int32_t> order(items.size());
  std::iota(order.begin(), order.end(), 0);
  const auto pts = [&](int32_t packet) { return items[packet].pts; };
  std::ranges::sort(order, {}, pts);
  if (order.empty() || order.front() != 0 ||
      std::ranges::adjacent_find(order, {}, pts) != order.end()) {
    return std::nullopt;
  }
  Index index = listing.index(Numbering::kIndex, order, stream);
  if (index.delay > 0 && inspector->ordering() == Ordering::kAsStored) return std::nullopt;
  if (!head_agrees(demuxer, *inspector, stored, index)) return std::nullopt;
  return index;
}

}  // namespace feedline::video
