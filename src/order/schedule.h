#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "order/batching.h"

namespace feedline::order {

struct Split {
  uint64_t batch_size = 1;
  uint64_t rank = 0;
  uint64_t world_size = 1;
  bool drop_last = false;

  [[nodiscard]] uint64_t global_batch_size() const { return batch_size * world_size; }
};

// The same on every rank: all that has to be stored to continue.
struct Cursor {
  uint64_t epoch = 0;
  uint64_t row = 0;
};

struct Entry {
  SampleId sample;
  uint64_t key = 0;  // Of its random draws.
  uint32_t row = 0;  // Within the rank's share.
};

// One rank's part of a global batch. The ranks' shares, joined, are that batch.
struct Share {
  Cursor after;
  std::vector<Entry> entries;
  // The global batch has fewer rows than there are ranks, and this share repeats another's.
  bool padding = false;
};

// What one rank loads, in which order. Immutable.
class Schedule {
 public:
  // Throws std::invalid_argument if the parts do not agree.
  Schedule(Order order, std::shared_ptr<const Batching> batching, Split split);

  [[nodiscard]] const Order& order() const { return order_; }
  [[nodiscard]] const Batching& batching() const { return *batching_; }
  [[nodiscard]] const Split& split() const { return split_; }

  // To the end of the epoch. The same on every rank.
  [[nodiscard]] uint64_t batches_from(Cursor cursor) const;
  // Whether any rank could get padding before the end of the epoch.
  [[nodiscard]] bool may_pad_from(Cursor cursor) const;
  // At how many places this rank reads a part in turn.
  [[nodiscard]] uint64_t places(size_t part, const dataset::Locality& locality) const;
  // What takes the place of a sample that failed, if possible from its source. Attempts count
  // from 1.
  [[nodiscard]] SampleId substitute(const Entry& entry, uint32_t attempt) const;

  // The shares from a cursor on, through epoch after epoch. The schedule must outlive it.
  class Walk {
   public:
    Walk(const Schedule& schedule, Cursor from);

    // None once at the end of each epoch.
    std::optional<Share> next();
    [[nodiscard]] uint64_t epoch() const { return cursor_.epoch; }

   private:
    const Schedule& schedule_;
    Cursor cursor_;
    std::unique_ptr<Cutter> cutter_;
  };

 private:
  [[nodiscard]] std::unique_ptr<Cutter> cutter(Cursor from) const;
  // The first sample to pass, from a random place in a part on, and then in the other parts.
  template <typename Test>
  std::optional<SampleId> search(uint32_t first_part, uint64_t key, const Test& test) const;
  [[nodiscard]] bool drops(uint64_t rows) const {
    return split_.drop_last && rows < split_.global_batch_size();
  }

  Order order_;
  std::shared_ptr<const Batching> batching_;
  Split split_;
};

}  // namespace feedline::order
