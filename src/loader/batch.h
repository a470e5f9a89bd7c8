#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "loader/field.h"
#include "order/schedule.h"

namespace feedline::loader {

struct Failure {
  enum class Kind : uint8_t {
    kStorage,
    kData,
    kPython,    // Python keeps the exception.
    kInternal,  // No fault of the sample, so it is never skipped.
  };

  Kind kind = Kind::kData;
  order::SampleId sample;
  std::string cause;
};

// A sample's place in a batch. Only the thread that has its task touches it.
struct Slot {
  order::Entry entry;
  // The entry's sample, or the one that stands in for it.
  order::SampleId sample;
  std::vector<dataset::Cell> cells;
  std::vector<Value> values;       // For each output of each field.
  std::vector<size_t> for_python;  // The fields that are still to be made.
  std::vector<Failure> failures;   // One for each attempt that failed.
  bool failed = false;             // The last attempt did, too.
  // The scheduler's accounts.
  size_t encoded_bytes = 0;
  size_t made_bytes = 0;
};

// What a Profile has measured of a slot.
struct SampleCost {
  int64_t work_ns = 0;
  int64_t end_ns = 0;
  uint64_t read_bytes = 0;
  uint64_t device_bytes = 0;
  std::string origin;
};

struct Batch {
  uint64_t serial = 0;  // From 0, in the order of delivery.
  order::Cursor after;
  bool padding = false;
  // Empty for the mark between two epochs.
  std::vector<Slot> slots;
  // For each output. Null where no sample was placed.
  std::vector<std::shared_ptr<uint8_t>> blocks;
  // For each output.
  std::vector<Arena> arenas;
  // Guards both.
  std::mutex blocks_mutex;
  // For each slot, and empty without a Profile.
  std::vector<SampleCost> costs;

  // Under the scheduler's lock.
  size_t unfinished = 0;
  size_t held_bytes = 0;
  bool assembled_in_python = false;
  bool ready = false;
};

}  // namespace feedline::loader
