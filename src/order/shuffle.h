#pragma once

#include <cstdint>

#include "dataset/source.h"

namespace feedline::order {

// A shuffle that keeps reads sequential. The samples are cut into runs of neighbours, and the runs
// are shuffled and dealt to lanes. An epoch is a table that is read row by row, in which each lane
// fills its own columns. With a multiple of the global batch as the number of columns, a lane
// belongs to one rank for the whole epoch, whatever the number of ranks, and is read forwards.
struct Lanes {
  uint64_t run = 1;  // 1 is a full shuffle.
  uint64_t columns = 1;
  uint64_t count = 1;  // From 1 to `columns`.
};

struct LanePlace {
  uint64_t lane = 0;
  // How many earlier positions belong to that lane.
  uint64_t place = 0;
};

LanePlace lane_place(uint64_t position, const Lanes& lanes);
// How many of the first `samples` positions belong to the lanes before that one.
uint64_t samples_before(uint64_t lane, uint64_t samples, const Lanes& lanes);

// How many a rank can always hold the memory of.
uint64_t affordable_lanes(const dataset::Locality& locality);

// Loader states store the result, so this may change from release to release.
Lanes choose_lanes(uint64_t samples, const dataset::Locality& locality, uint64_t global_batch_size);

// The sample at a position, both below `samples`. Loader states rely on this never changing.
uint64_t shuffled(uint64_t position, uint64_t samples, const Lanes& lanes, uint64_t key);

}  // namespace feedline::order
