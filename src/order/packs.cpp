#include <algorithm>
#include <map>
#include <utility>

#include "base/random.h"
#include "order/batching.h"

namespace feedline::order {
namespace {

using Row = std::vector<uint64_t>;

// So many samples are packed together. More would waste less, and scatter the reads further.
constexpr uint64_t kPackingWindow = 4096;

// Best fit, the longest first. Within a row, positions ascend.
std::vector<Row> pack(const Order& order, const Batching& batching, uint64_t epoch, uint64_t begin,
                      uint64_t end) {
  std::vector<std::pair<uint32_t, uint64_t>> samples;
  for (uint64_t position = begin; position < end; ++position) {
    // An empty sample counts as one token, so that a row's samples are bounded too.
    const uint32_t measure = batching.measure(order.at(epoch, position));
    samples.emplace_back(std::clamp<uint32_t>(measure, 1, batching.budget), position);
  }
  std::ranges::sort(samples, std::greater{});

  std::vector<Row> rows;
  std::multimap<uint32_t, size_t> by_room;
  for (const auto& [length, position] : samples) {
    auto fit = by_room.lower_bound(length);
    if (fit == by_room.end()) {
      fit = by_room.emplace(batching.budget, rows.size());
      rows.emplace_back();
    }
    auto node = by_room.extract(fit);
    rows[node.mapped()].push_back(position);
    node.key() -= length;
    by_room.insert(std::move(node));
  }
  for (Row& row : rows) std::ranges::sort(row);

  // Otherwise every window would run from its longest samples to its shortest.
  Random random(derive(order.epoch_key(epoch), begin));
  for (size_t left = rows.size(); left > 1; --left) rows[left - 1].swap(rows[random.below(left)]);
  return rows;
}

class PackCutter final : public Cutter {
 public:
  PackCutter(const Order& order, const Batching& batching, const Cut& cut)
      : order_(order), batching_(batching), cut_(cut) {
    for (uint64_t passed = 0; passed < cut.first_row && has_row(); ++passed) window_.pop_back();
  }

  uint64_t advance() override {
    batch_.clear();
    for (; batch_.size() < cut_.batch_rows && has_row(); window_.pop_back()) {
      batch_.push_back(std::move(window_.back()));
    }
    return batch_.size();
  }
  [[nodiscard]] Row row(uint64_t number) const override { return batch_[number]; }

 private:
  bool has_row() {
    if (window_.empty()) {
      const uint64_t end = std::min(order_.epoch_size(), position_ + kPackingWindow);
      window_ = pack(order_, batching_, cut_.epoch, std::exchange(position_, end), end);
    }
    return !window_.empty();
  }

  const Order& order_;
  const Batching& batching_;
  Cut cut_;
  uint64_t position_ = 0;
  std::vector<Row> window_;
  std::vector<Row> batch_;
};

}  // namespace

std::unique_ptr<Cutter> cut_into_packs(const Order& order, const Batching& batching,
                                       const Cut& cut) {
  return std::make_unique<PackCutter>(order, batching, cut);
}

}  // namespace feedline::order
