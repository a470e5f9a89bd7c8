#include "order/shuffle.h"

#include <algorithm>

#include "base/geometry.h"
#include "base/random.h"
#include "order/permutation.h"

namespace feedline::order {
namespace {

// So few samples cost little to read in any order.
constexpr uint64_t kFullyShuffledSamples = 2048;
constexpr uint64_t kLeastRuns = 1024;
// Enough that the batches of a while do not keep drawing from the same few runs.
constexpr uint64_t kWantedLanes = 1024;
// What the lanes of a reader that holds memory may take: in all, or for each sample of a batch.
constexpr uint64_t kLaneBytes = uint64_t{256} << 20;
constexpr uint64_t kLaneBytesPerSlot = uint64_t{1} << 20;

uint64_t first_column(uint64_t lane, const Lanes& lanes) {
  return divide_up(lane * lanes.columns, lanes.count);
}

}  // namespace

LanePlace lane_place(uint64_t position, const Lanes& lanes) {
  const uint64_t column = position % lanes.columns;
  const uint64_t lane = column * lanes.count / lanes.columns;
  const uint64_t first = first_column(lane, lanes);
  const uint64_t width = first_column(lane + 1, lanes) - first;
  return {lane, (position / lanes.columns * width) + (column - first)};
}

uint64_t samples_before(uint64_t lane, uint64_t samples, const Lanes& lanes) {
  const uint64_t first = first_column(lane, lanes);
  return (first * (samples / lanes.columns)) + std::min(first, samples % lanes.columns);
}

uint64_t affordable_lanes(const dataset::Locality& locality) {
  return std::clamp<uint64_t>(kLaneBytes / std::max<uint64_t>(locality.place_bytes, 1), 1,
                              kWantedLanes);
}

Lanes choose_lanes(uint64_t samples, const dataset::Locality& locality,
                   uint64_t global_batch_size) {
  const uint64_t affordable = samples <= kFullyShuffledSamples ? 1 : samples / kLeastRuns;
  const uint64_t run = std::max(locality.least_run, std::min(locality.run, affordable));
  if (run <= 1) return {};

  const uint64_t place_bytes = std::max<uint64_t>(locality.place_bytes, 1);
  const uint64_t least = affordable_lanes(locality);
  const uint64_t columns = round_up(least, global_batch_size);
  const uint64_t count = std::max(least, columns * kLaneBytesPerSlot / place_bytes);
  // Where a seek is costly, each lane must be long enough to repay its first.
  const uint64_t most =
      locality.least_run > 1 ? divide_up(samples, 2 * locality.least_run) : columns;
  return {run, columns, std::min({count, columns, most})};
}

uint64_t shuffled(uint64_t position, uint64_t samples, const Lanes& lanes, uint64_t key) {
  if (lanes.run == 1) return Permutation(samples, key)(position);
  const auto [lane, place] = lane_place(position, lanes);
  uint64_t sample = samples_before(lane, samples, lanes) + place;
  const uint64_t whole_runs = samples / lanes.run;
  if (sample / lanes.run < whole_runs) {
    sample = (Permutation(whole_runs, key)(sample / lanes.run) * lanes.run) + (sample % lanes.run);
  }
  // The turn moves the cuts between runs from epoch to epoch.
  return (sample + Random(key).below(samples)) % samples;
}

}  // namespace feedline::order
