#include "loader/stages.h"

#include <algorithm>
#include <stdexcept>
#include <string>
#include <utility>

#include "base/error.h"
#include "base/random.h"

namespace feedline::loader {
namespace {

template <typename Work>
std::optional<Failure> failure_of(order::SampleId sample, const Work& work) {
  try {
    work();
    return std::nullopt;
  } catch (const StorageError& error) {
    return Failure{Failure::Kind::kStorage, sample, error.what()};
  } catch (const Error& error) {
    return Failure{Failure::Kind::kData, sample, error.what()};
  } catch (const Unavailable& error) {
    return Failure{Failure::Kind::kInternal, sample, error.what()};
  } catch (const std::bad_alloc&) {
    return Failure{Failure::Kind::kInternal, sample,
                   "there is not enough memory. Lower batch_size or prefetch_bytes"};
  } catch (const std::exception& error) {
    return Failure{Failure::Kind::kInternal, sample,
                   std::string(error.what()) + ". This is a fault in Feedline"};
  }
}

}  // namespace

Stages::Stages(std::shared_ptr<const order::Schedule> schedule,
               const std::vector<std::shared_ptr<const dataset::Source>>& sources,
               std::vector<BoundField> fields)
    : schedule_(std::move(schedule)), fields_(std::move(fields)) {
  std::vector<dataset::Column> columns;
  for (const auto& [own_columns, field, tags] : fields_) {
    if (tags.size() != field->outputs()) throw std::invalid_argument("each output needs a tag");
    if (own_columns.size() != field->columns()) throw std::invalid_argument("a column is missing");
    columns.insert(columns.end(), own_columns.begin(), own_columns.end());
    first_outputs_.push_back(outputs_.size());
    for (size_t output = 0; output < field->outputs(); ++output) {
      const size_t bytes = field->placed_bytes(output);
      if (bytes != 0 && schedule_->batching().kind == order::Batching::Kind::kPacked) {
        throw std::invalid_argument("a packed batch has no fixed number of samples to place");
      }
      outputs_.push_back({bytes, std::make_shared<BlockPool>()});
    }
  }
  const std::vector<order::Part>& parts = schedule_->order().parts();
  if (parts.size() != sources.size()) throw std::invalid_argument("each part needs a source");
  for (size_t part = 0; part < parts.size(); ++part) {
    if (sources[part]->size() != parts[part].samples) {
      throw BadData("The data has changed since the loader was made. Make it again");
    }
    readers_.push_back(
        sources[part]->select(columns, schedule_->places(part, sources[part]->locality())));
    if (const order::Part& own = parts[part]; own.lanes && own.sharding && own.sharding->streamed) {
      readers_.back()->deal(own.lanes->count, schedule_->order().stream(part));
    }
  }
}

size_t Stages::placed_bytes() const {
  size_t total = 0;
  for (const Output& output : outputs_) total += output.placed_bytes;
  return total;
}

std::vector<uint64_t> Stages::keys(const Slot& slot, size_t field) const {
  std::vector<uint64_t> keys = fields_[field].tags;
  for (uint64_t& key : keys) key = derive(slot.entry.key, key);
  return keys;
}

std::shared_ptr<Batch> Stages::open(const order::Share& share) const {
  auto batch = std::make_shared<Batch>();
  batch->after = share.after;
  batch->padding = share.padding;
  batch->blocks.resize(outputs_.size());
  batch->arenas.resize(outputs_.size());
  batch->slots.resize(share.entries.size());
  for (size_t slot = 0; slot < share.entries.size(); ++slot) {
    batch->slots[slot].entry = share.entries[slot];
    batch->slots[slot].sample = share.entries[slot].sample;
  }
  return batch;
}

std::optional<Failure> Stages::read(Slot& slot, ReadAhead& ahead) const {
  return failure_of(slot.sample, [&] {
    const order::Batching& batching = schedule_->batching();
    if (batching.unmeasured(slot.sample)) {
      throw BadData(
          "it failed when the samples were measured for batching. Once it is mended, a loader "
          "with on_error=\"raise\" measures them again");
    }
    if (batching.too_long(slot.sample)) {
      throw BadData("it has " + std::to_string(batching.measure(slot.sample)) +
                    " tokens, which is past the budget of " + std::to_string(batching.budget) +
                    ". Truncate it in its transform, or raise the budget");
    }
    const bool foreseen = slot.failures.empty() && ahead.serves(slot.sample);
    slot.cells =
        foreseen ? ahead.take(slot.entry) : readers_[slot.sample.part]->read(slot.sample.index);
  });
}

std::optional<Failure> Stages::make(Batch& batch, size_t number) const {
  Slot& slot = batch.slots[number];
  std::vector<dataset::Cell> cells = std::exchange(slot.cells, {});
  return failure_of(slot.sample, [&] {
    slot.values.resize(outputs_.size());
    size_t first_cell = 0;
    for (size_t field = 0; field < fields_.size(); ++field) {
      const size_t first = first_outputs_[field];
      const std::vector<uint64_t> field_keys = keys(slot, field);
      const Outputs out{
          std::span(slot.values).subspan(first, field_keys.size()), field_keys,
          [&](size_t output) { return place(batch, number, first + output); }, stop_,
          [&](size_t output, size_t bytes) { return reserve(batch, first + output, bytes); }};
      const auto own_cells = std::span(cells).subspan(first_cell, fields_[field].columns.size());
      first_cell += own_cells.size();
      try {
        if (!fields_[field].field->make(own_cells, out)) {
          slot.for_python.push_back(field);
        }
      } catch (const BadData& error) {
        throw BadData("in column \"" + fields_[field].columns[0].name + "\", " + error.what());
      }
    }
  });
}

uint8_t* Stages::place(Batch& batch, size_t slot, size_t output) const {
  const std::scoped_lock lock(batch.blocks_mutex);
  std::shared_ptr<uint8_t>& block = batch.blocks[output];
  const auto& [bytes, pool] = outputs_[output];
  if (!block) block = pool->take_whole(bytes * schedule_->split().batch_size);
  return block.get() + (slot * bytes);
}

Room Stages::reserve(Batch& batch, size_t output, size_t bytes) const {
  const std::scoped_lock lock(batch.blocks_mutex);
  return batch.arenas[output].reserve(*outputs_[output].pool, batch.slots.size(), bytes);
}

std::shared_ptr<Block> Stages::block_at(uintptr_t address) const {
  for (const Output& output : outputs_) {
    if (auto block = output.pool->block_at(address)) return block;
  }
  return nullptr;
}

void Stages::cancel() const {
  *stop_ = true;
  for (const auto& reader : readers_) reader->cancel();
}

}  // namespace feedline::loader
