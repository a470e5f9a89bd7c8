#include <algorithm>
#include <deque>
#include <utility>

#include "video/inspector.h"
#include "video/listing.h"
#include "video/survey.h"

namespace feedline::video {
namespace {

// Packets are displayed in the order of these.
struct Turn {
  int32_t period = 0;
  int64_t count = 0;

  auto operator<=>(const Turn&) const = default;
};

Turn turn_of(Ordering ordering, int32_t packet, const PacketTraits& traits, const Headers& headers,
             Turn last) {
  switch (ordering) {
    case Ordering::kByCount:
      return {last.period + (traits.access == Access::kClosed ? 1 : 0), headers.order};
    case Ordering::kByType:
      // A B-frame goes before the picture that began its period.
      return traits.bidirectional ? Turn{last.period, packet} : Turn{last.period + 1, INT64_MAX};
    case Ordering::kAsStored:
      break;
  }
  return {packet, 0};
}

// Whether the container's times, if they tell an order of their own, tell this one.
bool times_agree(const Listing::Items& items, const std::deque<Turn>& turns,
                 const std::vector<int32_t>& order) {
  if (std::ranges::is_sorted(items, {}, &Listing::Item::pts)) return true;
  return std::ranges::adjacent_find(order, [&](int32_t one, int32_t next) {
           return turns[one].period == turns[next].period && items[next].pts != kNoTime &&
                  items[next].pts < items[one].pts;
         }) == order.end();
}

}  // namespace

std::optional<Index> survey_packets(Demuxer& demuxer) {
  constexpr size_t kMostPreambleBytes = 16 << 20;
  const Stream& stream = demuxer.stream();
  const std::unique_ptr<Inspector> inspector = inspector_for(stream.codec, stream.extradata);
  const std::unique_ptr<Parser> parser = demuxer.parser();
  if (!inspector) return std::nullopt;
  const Ordering ordering = inspector->ordering();
  if (!parser && ordering == Ordering::kByCount) return std::nullopt;

  Listing listing;
  Headers first;
  std::deque<Turn> turns;
  std::vector<int32_t> order;
  std::vector<Index::Preamble> preambles;
  size_t preamble_bytes = 0;
  while (const Packet* const packet = demuxer.next()) {
    const int32_t number = listing.size();
    PacketTraits traits = inspector->inspect(packet->data);
    const bool parsed = parser && (number == 0 || ordering == Ordering::kByCount);
    const Headers headers = parsed ? parser->parse(packet->data) : Headers();
    if (traits.irregular || traits.pictures > 1 || headers.field || packet->corrupt ||
        packet->extras != nullptr || (number == 0 && traits.access == Access::kNone)) {
      return std::nullopt;
    }
    if (number == 0) first = headers;
    listing.add(*packet).start = traits.access != Access::kNone && traits.pictures == 1;
    turns.push_back(turn_of(ordering, number, traits, headers, number > 0 ? turns.back() : Turn()));
    if (traits.pictures == 1) order.push_back(number);
    if (!traits.preamble.empty() &&
        (preambles.empty() || preambles.back().bytes != traits.preamble)) {
      preamble_bytes += traits.preamble.size();
      if (preamble_bytes > kMostPreambleBytes) return std::nullopt;
      preambles.push_back({number, std::move(traits.preamble)});
    }
  }

  const auto turn = [&](int32_t packet) { return turns[packet]; };
  std::ranges::sort(order, {}, turn);
  if (order.empty() || order.front() != 0 ||
      std::ranges::adjacent_find(order, {}, turn) != order.end() ||
      (!stream.untimed && !times_agree(listing.items(), turns, order))) {
    return std::nullopt;
  }
  Index index = listing.index(Numbering::kPackets, order, stream);
  index.adopt(first);
  index.preambles = std::move(preambles);
  return index;
}

}  // namespace feedline::video
