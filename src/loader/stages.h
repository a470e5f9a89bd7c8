#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "loader/batch.h"
#include "loader/block_pool.h"
#include "loader/read_ahead.h"

namespace feedline::loader {

struct BoundField {
  // The first is the one that errors name.
  std::vector<dataset::Column> columns;
  std::shared_ptr<const Field> field;
  // For each output. They stand for its name, so adding a field changes no other's draws.
  std::vector<uint64_t> tags;
};

// What is done to a sample. It knows nothing of threads, and any number may call it at once.
class Stages {
 public:
  // A source for each part of the schedule. Throws BadData for a missing column.
  Stages(std::shared_ptr<const order::Schedule> schedule,
         const std::vector<std::shared_ptr<const dataset::Source>>& sources,
         std::vector<BoundField> fields);
  Stages(const Stages&) = delete;
  Stages& operator=(const Stages&) = delete;

  [[nodiscard]] const order::Schedule& schedule() const { return *schedule_; }
  // What the placed outputs of one sample take.
  [[nodiscard]] size_t placed_bytes() const;
  [[nodiscard]] size_t first_output(size_t field) const { return first_outputs_[field]; }
  [[nodiscard]] std::vector<uint64_t> keys(const Slot& slot, size_t field) const;
  // Null unless `address` lies in memory for batches.
  [[nodiscard]] std::shared_ptr<Block> block_at(uintptr_t address) const;

  [[nodiscard]] std::shared_ptr<Batch> open(const order::Share& share) const;
  // The stages must outlive it.
  [[nodiscard]] ReadAhead read_ahead(order::Cursor from) const {
    return {*schedule_, readers_, from};
  }
  // Fills the slot's cells.
  [[nodiscard]] std::optional<Failure> read(Slot& slot, ReadAhead& ahead) const;
  // Turns its cells into values, as far as that needs no Python.
  [[nodiscard]] std::optional<Failure> make(Batch& batch, size_t slot) const;
  void cancel() const;

 private:
  struct Output {
    size_t placed_bytes = 0;
    std::shared_ptr<BlockPool> pool;
  };

  [[nodiscard]] uint8_t* place(Batch& batch, size_t slot, size_t output) const;
  [[nodiscard]] Room reserve(Batch& batch, size_t output, size_t bytes) const;

  std::shared_ptr<const order::Schedule> schedule_;
  std::vector<std::unique_ptr<dataset::Reader>> readers_;
  std::vector<BoundField> fields_;
  std::vector<size_t> first_outputs_;
  std::vector<Output> outputs_;
  std::shared_ptr<std::atomic<bool>> stop_ = std::make_shared<std::atomic<bool>>();
};

}  // namespace feedline::loader
