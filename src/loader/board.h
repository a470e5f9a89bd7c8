#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <set>

#include "loader/stages.h"

namespace feedline::loader {

struct Limits {
  // A new batch is begun only if it fits, and a sample only while there is room.
  size_t prefetch_bytes = 0;
  // So many batches are made whatever they take. At least 1.
  size_t least_batches = 1;
  // No batch is begun once so many samples wait, however small they are.
  size_t prefetch_samples = 0;
  // Samples between the start of their reading and the end of their making.
  size_t in_flight = 1;
  // How many others are tried in place of a sample that fails.
  uint32_t substitutes = 0;
  // Whether Python assembles every batch, and not only those that it has had a hand in.
  bool always_assemble = false;
};

// A sample to work on or, with kWholeBatch, a batch to assemble.
struct Task {
  static constexpr size_t kWholeBatch = SIZE_MAX;

  std::shared_ptr<Batch> batch;
  size_t slot = 0;

  // The one that is needed sooner is less.
  bool operator<(const Task& other) const {
    return batch->serial != other.batch->serial ? batch->serial < other.batch->serial
                                                : slot < other.slot;
  }
};

// Which task may start, and what follows when one ends. It never blocks, and is not thread-safe.
class Board {
 public:
  Board(const Stages& stages, order::Cursor from, const Limits& limits);

  // Each gives the most urgent task that the limits allow.
  std::optional<Task> to_read();
  std::optional<Task> to_make() { return pop(to_make_); }
  std::optional<Task> to_python();

  void read(const Task& task);
  void made(const Task& task);
  void done_in_python(const Task& task, size_t bytes);
  void failed(const Task& task, Failure failure);

  // The next batch in order, if it is ready.
  std::shared_ptr<Batch> deliver();

  [[nodiscard]] bool can_read() const;
  [[nodiscard]] bool can_make() const { return can_start(to_make_); }
  [[nodiscard]] bool can_run_python() const {
    return can_start(to_assemble_) || can_start(to_python_);
  }
  [[nodiscard]] bool can_deliver() const { return !open_.empty() && open_.front()->ready; }
  [[nodiscard]] bool at_epoch_end() const { return can_deliver() && open_.front()->slots.empty(); }
  [[nodiscard]] size_t waiting_to_be_made() const { return to_make_.size(); }
  [[nodiscard]] size_t ready_batches() const;
  [[nodiscard]] size_t held_bytes() const { return made_bytes_ + encoded_bytes_; }

 private:
  void open_batches();
  [[nodiscard]] bool is_urgent(const Batch& batch) const;
  [[nodiscard]] bool can_start(const std::set<Task>& tasks) const;
  std::optional<Task> pop(std::set<Task>& tasks);
  void account(const Task& task, size_t encoded_bytes, size_t made_bytes);
  void finish(const Task& task);

  const Stages& stages_;
  Limits limits_;
  order::Schedule::Walk walk_;
  uint64_t delivering_epoch_;
  uint64_t serial_ = 0;  // Of the next batch to be opened.

  std::deque<std::shared_ptr<Batch>> open_;
  size_t open_batches_ = 0;  // Without the marks between epochs.
  size_t open_samples_ = 0;
  std::deque<Task> unread_;
  std::set<Task> retries_;
  std::set<Task> to_make_;
  std::set<Task> to_python_;
  std::set<Task> to_assemble_;
  size_t in_flight_ = 0;
  size_t encoded_bytes_ = 0;
  size_t made_bytes_ = 0;
};

}  // namespace feedline::loader
