#include "order/batching.h"

#include <algorithm>

namespace feedline::order {
namespace {

class PlainCutter final : public Cutter {
 public:
  PlainCutter(uint64_t size, const Cut& cut)
      : size_(size), batch_rows_(cut.batch_rows), end_(std::min(cut.first_row, size)) {}

  uint64_t advance() override {
    begin_ = end_;
    end_ = std::min(size_, begin_ + batch_rows_);
    return end_ - begin_;
  }
  [[nodiscard]] std::vector<uint64_t> row(uint64_t number) const override {
    return {begin_ + number};
  }

 private:
  uint64_t size_;
  uint64_t batch_rows_;
  uint64_t begin_ = 0;
  uint64_t end_;
};

}  // namespace

bool Batching::can_replace(SampleId sample, SampleId other) const {
  if (unmeasured(other)) return false;
  if (kind == Kind::kGrouped) return measure(other) == measure(sample);
  return kind == Kind::kPlain || measure(other) <= std::min(measure(sample), budget);
}

std::unique_ptr<Cutter> cut_plainly(const Order& order, const Cut& cut) {
  return std::make_unique<PlainCutter>(order.epoch_size(), cut);
}

}  // namespace feedline::order
