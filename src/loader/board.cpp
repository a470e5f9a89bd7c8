#include "loader/board.h"

#include <algorithm>
#include <utility>

namespace feedline::loader {
namespace {

size_t bytes_in(const std::vector<dataset::Cell>& cells) {
  size_t total = 0;
  for (const dataset::Cell& cell : cells) total += cell.held_bytes();
  return total;
}

size_t bytes_in(const std::vector<Value>& values) {
  size_t total = 0;
  for (const Value& value : values) total += value.held_bytes();
  return total;
}

Task take_first(std::set<Task>& tasks) {
  return std::move(tasks.extract(tasks.begin()).value());
}

// Whether joining the samples takes more than a moment.
bool needs_assembly(const Slot& slot) {
  return !slot.for_python.empty() || std::ranges::any_of(slot.values, [](const Value& value) {
    return value.type == Value::Type::kTensor || value.type == Value::Type::kList ||
           value.type == Value::Type::kJson;
  });
}

}  // namespace

Board::Board(const Stages& stages, order::Cursor from, const Limits& limits)
    : stages_(stages),
      limits_(limits),
      walk_(stages.schedule(), from),
      delivering_epoch_(from.epoch) {
  open_batches();
}

// A batch is opened when the one before it has been handed out whole, so that what it will take is
// weighed against what is really held by then.
void Board::open_batches() {
  const size_t placed_bytes = stages_.placed_bytes() * stages_.schedule().split().batch_size;
  while (unread_.empty() && walk_.epoch() <= delivering_epoch_ + 1) {
    const bool fits = made_bytes_ + placed_bytes <= limits_.prefetch_bytes &&
                      open_samples_ < limits_.prefetch_samples;
    if (!fits && open_batches_ >= limits_.least_batches) return;

    const std::optional<order::Share> share = walk_.next();
    const std::shared_ptr<Batch> batch =
        stages_.open(share.value_or(order::Share{{walk_.epoch(), 0}, {}, false}));
    batch->serial = serial_++;
    batch->unfinished = batch->slots.size();
    batch->ready = !share;
    open_.push_back(batch);
    if (!share) continue;
    ++open_batches_;
    open_samples_ += batch->slots.size();
    made_bytes_ += batch->held_bytes = placed_bytes;
    for (size_t slot = 0; slot < batch->slots.size(); ++slot) unread_.push_back({batch, slot});
  }
}

bool Board::is_urgent(const Batch& batch) const {
  size_t before = 0;
  for (const auto& each : open_) {
    if (each.get() == &batch) return true;
    if (!each->slots.empty() && ++before == limits_.least_batches) break;
  }
  return false;
}

bool Board::can_read() const {
  if (!retries_.empty()) return true;
  if (unread_.empty() || in_flight_ >= limits_.in_flight) return false;
  // With nothing in flight, a batch whose memory is already set aside must be able to go on.
  const size_t held = in_flight_ == 0 ? made_bytes_ : held_bytes();
  return held <= limits_.prefetch_bytes || is_urgent(*unread_.front().batch);
}

std::optional<Task> Board::to_read() {
  if (!can_read()) return std::nullopt;
  if (!retries_.empty()) return take_first(retries_);
  Task task = std::move(unread_.front());
  unread_.pop_front();
  ++in_flight_;
  open_batches();
  return task;
}

bool Board::can_start(const std::set<Task>& tasks) const {
  return !tasks.empty() &&
         (made_bytes_ <= limits_.prefetch_bytes || is_urgent(*tasks.begin()->batch));
}

std::optional<Task> Board::pop(std::set<Task>& tasks) {
  if (!can_start(tasks)) return std::nullopt;
  return take_first(tasks);
}

std::optional<Task> Board::to_python() {
  return pop(can_start(to_assemble_) ? to_assemble_ : to_python_);
}

void Board::account(const Task& task, size_t encoded_bytes, size_t made_bytes) {
  Slot& slot = task.batch->slots[task.slot];
  encoded_bytes_ += encoded_bytes - std::exchange(slot.encoded_bytes, encoded_bytes);
  // Unsigned arithmetic wraps, so this takes away too.
  const size_t change = made_bytes - std::exchange(slot.made_bytes, made_bytes);
  made_bytes_ += change;
  task.batch->held_bytes += change;
}

void Board::read(const Task& task) {
  account(task, bytes_in(task.batch->slots[task.slot].cells), 0);
  to_make_.insert(task);
}

void Board::made(const Task& task) {
  const Slot& slot = task.batch->slots[task.slot];
  account(task, 0, bytes_in(slot.values));
  task.batch->assembled_in_python |= needs_assembly(slot);
  if (slot.for_python.empty()) return finish(task);
  to_python_.insert(task);
}

void Board::done_in_python(const Task& task, size_t bytes) {
  if (task.slot == Task::kWholeBatch) {
    // The assembled batch takes the samples' place, or is made of their memory.
    const size_t growth = bytes - std::min(bytes, task.batch->held_bytes);
    task.batch->held_bytes += growth;
    made_bytes_ += growth;
    task.batch->ready = true;
    return;
  }
  account(task, 0, bytes + bytes_in(task.batch->slots[task.slot].values));
  finish(task);
}

void Board::failed(const Task& task, Failure failure) {
  Slot& slot = task.batch->slots[task.slot];
  account(task, 0, 0);
  slot.cells.clear();
  slot.values.clear();
  slot.for_python.clear();
  slot.failed =
      failure.kind == Failure::Kind::kInternal || slot.failures.size() >= limits_.substitutes;
  slot.failures.push_back(std::move(failure));
  if (slot.failed) return finish(task);
  const auto attempt = static_cast<uint32_t>(slot.failures.size());
  slot.sample = stages_.schedule().substitute(slot.entry, attempt);
  retries_.insert(task);
}

void Board::finish(const Task& task) {
  --in_flight_;
  open_batches();
  Batch& batch = *task.batch;
  if (--batch.unfinished > 0) return;
  batch.assembled_in_python |= limits_.always_assemble;
  batch.ready = !batch.assembled_in_python;
  if (!batch.ready) to_assemble_.insert({task.batch, Task::kWholeBatch});
}

std::shared_ptr<Batch> Board::deliver() {
  if (!can_deliver()) return nullptr;
  std::shared_ptr<Batch> batch = std::move(open_.front());
  open_.pop_front();
  delivering_epoch_ = batch->after.epoch;
  open_batches_ -= batch->slots.empty() ? 0 : 1;
  open_samples_ -= batch->slots.size();
  made_bytes_ -= batch->held_bytes;
  open_batches();
  return batch;
}

size_t Board::ready_batches() const {
  return std::ranges::count_if(
      open_, [](const auto& each) { return each->ready && !each->slots.empty(); });
}

}  // namespace feedline::loader
