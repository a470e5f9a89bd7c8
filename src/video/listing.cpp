#include "video/listing.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>
#include <string>

namespace feedline::video {
namespace {

// Sums of these stay far from overflow.
constexpr int64_t kLargestTicks = int64_t{1} << 56;
constexpr int64_t kLongestStep = UINT32_MAX;

int64_t plausible(int64_t ticks) {
  return ticks > -kLargestTicks && ticks < kLargestTicks ? ticks : kNoTime;
}

// The most packets that come before one and are displayed after it.
int reordering_depth(const std::vector<int32_t>& order) {
  std::array<int32_t, 16> earliest{};  // Of the packets that are displayed later, ascending.
  earliest.fill(INT32_MAX);
  int depth = 0;
  for (const int32_t packet : std::views::reverse(order)) {
    auto* const place = std::ranges::lower_bound(earliest, packet);
    depth = std::max(depth, static_cast<int>(place - earliest.begin()));
    if (place == earliest.end()) continue;
    std::shift_right(place, earliest.end(), 1);
    *place = packet;
  }
  return depth;
}

// The usual distance between neighbours.
int64_t typical_step(const std::vector<int64_t>& ticks, const Stream& stream) {
  std::vector<int64_t> steps;
  for (size_t at = 1; at < ticks.size() && steps.size() < 64; ++at) {
    if (ticks[at - 1] != kNoTime && ticks[at] > ticks[at - 1]) {
      steps.push_back(ticks[at] - ticks[at - 1]);
    }
  }
  std::ranges::sort(steps);
  if (!steps.empty()) return std::min(steps[steps.size() / 2], kLongestStep);
  const double claimed = stream.claims.frame_rate.value();
  const double step = 1 / ((claimed > 0 ? claimed : 25) * stream.tick.value());
  return std::llround(std::clamp(step, 1.0, static_cast<double>(kLongestStep)));
}

}  // namespace

Listing::Item& Listing::add(const Packet& packet) {
  if (items_.size() == kMostPackets) {
    throw TooLarge("it has more than " + std::to_string(kMostPackets) +
                   " frames, which is the limit. Split it with `ffmpeg -c copy -f segment`");
  }
  const Index::Entry entry{.position = packet.position,
                           .bytes = static_cast<int32_t>(packet.data.size()),
                           .key = packet.key};
  const auto duration =
      static_cast<uint32_t>(std::clamp<int64_t>(packet.duration, 0, kLongestStep));
  items_.push_back(
      {entry, plausible(packet.pts), plausible(packet.dts), duration, packet.discarded});
  return items_.back();
}

Timeline Listing::timeline(const std::vector<int32_t>& shown, const Stream& stream) const {
  std::vector<int32_t> stored = shown;
  std::ranges::sort(stored);
  const auto times = [&](const std::vector<int32_t>& packets, int64_t Item::* time) {
    std::vector<int64_t> ticks;
    ticks.reserve(packets.size());
    for (const int32_t packet : packets) ticks.push_back(items_[packet].*time);
    return ticks;
  };
  // Some containers give times in the order of storage, whatever the order of display is.
  std::vector<int64_t> ticks = times(stored, stream.untimed ? &Item::dts : &Item::pts);
  if (!stream.untimed && (ticks.front() == kNoTime || !std::ranges::is_sorted(ticks))) {
    ticks = times(shown, &Item::pts);
  }

  // A time that is missing or falls, as where two recordings were joined, follows the one before.
  const int64_t step = typical_step(ticks, stream);
  int64_t offset = 0;
  for (size_t at = 0; at < ticks.size(); ++at) {
    const int64_t due = at == 0 ? 0 : ticks[at - 1] + step;
    const bool known = ticks[at] != kNoTime;
    if (known && at > 0 && ticks[at] + offset < ticks[at - 1]) offset = due - ticks[at];
    ticks[at] = std::min(known ? ticks[at] + offset : due, 16 * kLargestTicks);
  }
  const int64_t last = items_[shown.back()].duration;
  const int64_t end = ticks.back() + (last > 0 ? last : step);
  return {stream.tick, std::move(ticks), end, {}};
}

Index Listing::index(Numbering numbering, const std::vector<int32_t>& order,
                     const Stream& stream) const {
  Index index;
  index.numbering = numbering;
  index.size = stream.size;
  index.pixel_format = stream.pixel_format;
  index.delay = reordering_depth(order);
  index.packets.reserve(items_.size());
  index.packet_of.reserve(order.size());
  for (const Item& item : items_) index.packets.push_back(item.entry);
  index.starts.push_back({});

  int32_t latest_start = 0;
  for (const int32_t packet : order) {
    const Item& item = items_[packet];
    const auto frame = static_cast<int32_t>(index.packet_of.size());
    if (item.start && packet > latest_start) {
      // Of two starts with no frame between them, the later one saves work.
      if (index.starts.size() > 1 && index.starts.back().first_frame == frame) {
        index.starts.pop_back();
      }
      index.starts.push_back({packet, frame, item.pts == kNoTime ? item.dts : item.pts});
      latest_start = packet;
    }
    index.hides_frames = index.hides_frames || item.discarded;
    if (item.discarded) continue;
    index.packets[packet].frame = frame;
    index.packet_of.push_back(packet);
  }
  if (index.packet_of.empty()) {
    throw BadData("it displays no frame. Fetch it again, or remove it from the data");
  }

  size_t passed = 0;
  for (const int32_t packet : order) {
    if (passed + 1 < index.starts.size() && index.starts[passed + 1].packet == packet) ++passed;
    index.packets[packet].leading =
        passed + 1 < index.starts.size() && packet > index.starts[passed + 1].packet;
  }
  index.timeline = timeline(index.packet_of, stream);
  index.orderly = index.packet_of.size() == items_.size() &&
                  std::ranges::all_of(index.packet_of, [&](int32_t packet) {
                    const Item& item = items_[packet];
                    return item.start == item.entry.key &&
                           item.pts == index.timeline.ticks[index.packets[packet].frame];
                  });
  std::vector<int64_t>& keyframes = index.timeline.keyframes;
  for (const Index::Start& start : index.starts) {
    const bool fresh = keyframes.empty() || keyframes.back() != start.first_frame;
    if (fresh && start.first_frame < index.timeline.frames()) {
      keyframes.push_back(start.first_frame);
    }
  }
  return index;
}

}  // namespace feedline::video
