#include "order/schedule.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "base/geometry.h"
#include "base/random.h"

namespace feedline::order {

using enum Batching::Kind;

Schedule::Schedule(Order order, std::shared_ptr<const Batching> batching, Split split)
    : order_(std::move(order)), batching_(std::move(batching)), split_(split) {
  if (split.batch_size == 0 || split.rank >= split.world_size) {
    throw std::invalid_argument("the batch size or the rank is out of range");
  }
  if (batching_->kind == kPlain) return;
  const bool measured = std::ranges::equal(
      batching_->measures, order_.parts(),
      [](const auto& measures, const Part& part) { return measures.size() == part.samples; });
  if (!measured || (batching_->kind == kPacked && batching_->budget == 0)) {
    throw std::invalid_argument("the measures do not match the sources");
  }
}

std::unique_ptr<Cutter> Schedule::cutter(Cursor from) const {
  const Cut cut{from.epoch, from.row, split_.global_batch_size()};
  if (batching_->kind == kGrouped) return cut_into_groups(order_, *batching_, cut);
  if (batching_->kind == kPacked) return cut_into_packs(order_, *batching_, cut);
  return cut_plainly(order_, cut);
}

uint64_t Schedule::batches_from(Cursor cursor) const {
  if (batching_->kind == kPlain) {
    const uint64_t left = order_.epoch_size() - std::min(cursor.row, order_.epoch_size());
    const uint64_t rows = split_.global_batch_size();
    return split_.drop_last ? left / rows : divide_up(left, rows);
  }
  uint64_t batches = 0;
  const std::unique_ptr<Cutter> walk = cutter(cursor);
  while (const uint64_t rows = walk->advance()) batches += drops(rows) ? 0 : 1;
  return batches;
}

bool Schedule::may_pad_from(Cursor cursor) const {
  if (split_.drop_last || split_.world_size == 1) return false;
  if (batching_->kind != kPlain) return true;
  const uint64_t left = order_.epoch_size() - std::min(cursor.row, order_.epoch_size());
  const uint64_t last = left % split_.global_batch_size();
  return last > 0 && last < split_.world_size;
}

uint64_t Schedule::places(size_t part, const dataset::Locality& locality) const {
  const std::optional<Lanes>& lanes = order_.parts()[part].lanes;
  if (!lanes) return 1;
  const uint64_t batch_size = split_.global_batch_size();
  const uint64_t own = divide_up(lanes->count, split_.world_size) + (lanes->columns / batch_size);
  // Lanes are a rank's own only if its slots fall on the same columns in every batch.
  const bool wander =
      order_.parts().size() > 1 || batching_->kind != kPlain || lanes->columns % batch_size != 0;
  return std::min(lanes->count, wander ? std::max(2 * own, affordable_lanes(locality)) : own);
}

template <typename Test>
std::optional<SampleId> Schedule::search(uint32_t first_part, uint64_t key,
                                         const Test& test) const {
  const std::vector<Part>& parts = order_.parts();
  for (size_t turn = 0; turn < parts.size(); ++turn) {
    const auto part = static_cast<uint32_t>((first_part + turn) % parts.size());
    const uint64_t samples = parts[part].samples;
    const uint64_t start = Random(key).below(samples);
    for (uint64_t step = 0; step < samples && parts[part].share > 0; ++step) {
      if (const SampleId sample{part, (start + step) % samples}; test(sample)) return sample;
    }
  }
  return std::nullopt;
}

SampleId Schedule::substitute(const Entry& entry, uint32_t attempt) const {
  constexpr uint32_t kAttemptsWithinGroup = 16;
  const SampleId failed = entry.sample;
  if (const auto& sharding = order_.parts()[failed.part].sharding;
      sharding && batching_->kind == kPlain) {
    return {failed.part, spare_sample(*sharding, derive(entry.key, attempt))};
  }
  const auto in_place_of = [&](SampleId model) {
    return search(failed.part, derive(entry.key, attempt), [&](SampleId other) {
      return other != failed && batching_->can_replace(model, other);
    });
  };
  if (batching_->kind != kGrouped) return in_place_of(failed).value_or(failed);
  if (const auto alike = attempt <= kAttemptsWithinGroup ? in_place_of(failed) : std::nullopt) {
    return *alike;
  }
  // The group has no good sample. All its samples turn to the same other group, and stay alike.
  const uint32_t measure = batching_->measure(failed);
  const auto model = search(0, measure, [&](SampleId other) {
    return batching_->measure(other) != measure && !batching_->unmeasured(other);
  });
  return model ? in_place_of(*model).value_or(failed) : failed;
}

Schedule::Walk::Walk(const Schedule& schedule, Cursor from)
    : schedule_(schedule), cursor_(from), cutter_(schedule.cutter(from)) {}

std::optional<Share> Schedule::Walk::next() {
  // Short batches come only after the last full one.
  const uint64_t rows = cutter_->advance();
  if (rows == 0 || schedule_.drops(rows)) {
    cursor_ = {cursor_.epoch + 1, 0};
    cutter_ = schedule_.cutter(cursor_);
    return std::nullopt;
  }
  cursor_.row += rows;

  // A short batch is spread evenly, so that as few ranks as possible are left with nothing.
  const auto [batch_size, rank, world_size, drop_last] = schedule_.split_;
  const auto first_of = [&, ranks = world_size](uint64_t each) {
    return (each * (rows / ranks)) + std::min(each, rows % ranks);
  };
  Share share{cursor_, {}, rank >= rows};
  const uint64_t begin = share.padding ? rank % rows : first_of(rank);
  const uint64_t end = share.padding ? begin + 1 : first_of(rank + 1);
  const Order& order = schedule_.order_;
  for (uint64_t row = begin; row < end; ++row) {
    for (const uint64_t position : cutter_->row(row)) {
      share.entries.push_back({order.at(cursor_.epoch, position),
                               order.key(cursor_.epoch, position),
                               static_cast<uint32_t>(row - begin)});
    }
  }
  return share;
}

}  // namespace feedline::order
