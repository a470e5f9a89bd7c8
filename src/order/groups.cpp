#include <map>
#include <utility>

#include "order/batching.h"

namespace feedline::order {
namespace {

// Samples wait in a bucket for each measure. A full bucket is a batch, and so is each bucket that
// is left at the end.
class GroupCutter final : public Cutter {
 public:
  GroupCutter(const Order& order, const Batching& batching, const Cut& cut)
      : order_(order), batching_(batching), cut_(cut) {}

  uint64_t advance() override {
    while (position_ < order_.epoch_size()) {
      const uint32_t measure = batching_.measure(order_.at(cut_.epoch, position_));
      const auto bucket = buckets_.try_emplace(measure).first;
      bucket->second.push_back(position_++);
      if (bucket->second.size() == cut_.batch_rows) return take(bucket);
    }
    return buckets_.empty() ? 0 : take(buckets_.begin());
  }
  [[nodiscard]] std::vector<uint64_t> row(uint64_t number) const override {
    return {batch_[number]};
  }

 private:
  using Buckets = std::map<uint32_t, std::vector<uint64_t>>;

  uint64_t take(Buckets::iterator bucket) {
    batch_ = std::move(bucket->second);
    buckets_.erase(bucket);
    return batch_.size();
  }

  const Order& order_;
  const Batching& batching_;
  Cut cut_;
  uint64_t position_ = 0;
  Buckets buckets_;
  std::vector<uint64_t> batch_;
};

}  // namespace

std::unique_ptr<Cutter> cut_into_groups(const Order& order, const Batching& batching,
                                        const Cut& cut) {
  auto cutter = std::make_unique<GroupCutter>(order, batching, cut);
  for (uint64_t passed = 0; passed < cut.first_row;) {
    const uint64_t rows = cutter->advance();
    if (rows == 0) break;
    passed += rows;
  }
  return cutter;
}

}  // namespace feedline::order
