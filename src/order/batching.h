#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "order/order.h"

namespace feedline::order {

// How an epoch's samples are put into rows, and its rows into global batches. A row is one sample,
// except under packing.
struct Batching {
  enum class Kind : uint8_t {
    kPlain,
    kGrouped,  // A batch's samples have the same measure.
    kPacked,   // A row's measures add up to `budget` at the most.
  };

  // Set in the measure of a sample that failed while it was measured. The rest is then a guess.
  static constexpr uint32_t kUnmeasured = uint32_t{1} << 31;

  Kind kind = Kind::kPlain;
  uint32_t budget = 0;
  // By part and index. Empty for kPlain.
  std::vector<std::vector<uint32_t>> measures;

  [[nodiscard]] uint32_t measure(SampleId sample) const {
    return measures[sample.part][sample.index] & ~kUnmeasured;
  }
  [[nodiscard]] bool unmeasured(SampleId sample) const {
    return kind != Kind::kPlain && (measures[sample.part][sample.index] & kUnmeasured) != 0;
  }
  [[nodiscard]] bool too_long(SampleId sample) const {
    return kind == Kind::kPacked && measure(sample) > budget;
  }
  // Whether `other` can take the place of `sample`.
  [[nodiscard]] bool can_replace(SampleId sample, SampleId other) const;
};

// Goes through the global batches of one epoch. It reads no data, and its memory is bounded.
class Cutter {
 public:
  Cutter() = default;
  Cutter(const Cutter&) = delete;
  Cutter& operator=(const Cutter&) = delete;
  virtual ~Cutter() = default;

  // Moves to the next batch, and gives its number of rows: zero at the end.
  virtual uint64_t advance() = 0;
  // The positions in a row of that batch.
  [[nodiscard]] virtual std::vector<uint64_t> row(uint64_t number) const = 0;
};

struct Cut {
  uint64_t epoch = 0;
  uint64_t first_row = 0;  // Under grouping, a batch must begin there.
  uint64_t batch_rows = 1;
};

// `order` and `batching` must outlive the result. Loader states rely on these never changing.
std::unique_ptr<Cutter> cut_plainly(const Order& order, const Cut& cut);
std::unique_ptr<Cutter> cut_into_groups(const Order& order, const Batching& batching,
                                        const Cut& cut);
std::unique_ptr<Cutter> cut_into_packs(const Order& order, const Batching& batching,
                                       const Cut& cut);

}  // namespace feedline::order
