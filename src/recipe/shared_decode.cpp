#include "recipe/shared_decode.h"

#include <algorithm>

#include "image/reduce.h"
#include "record/recorder.h"

namespace feedline::recipe {
namespace {

// A plan's leading crops bound what it reads. The steps behind them are taken to need it all.
Rect region_read(const image::Plan& plan) {
  const auto& stages = plan.stages();
  auto stage = std::ranges::find_if_not(stages, only_selects);
  Rect region = Rect::of(stage == stages.end() ? plan.size() : stage->in_size);
  while (stage != stages.begin()) {
    --stage;
    const Rect whole = Rect::of(stage->in_size);
    if (const auto* crop = std::get_if<image::Crop>(&stage->step)) {
      region = region.moved(crop->rect.left, crop->rect.top).clipped(whole);
      if (region.empty()) region = {0, 0, 1, 1};
    } else if (const auto* turn = std::get_if<image::Transpose>(&stage->step)) {
      region = turn->backward(region, whole);
    }
  }
  return region;
}

class SharedSource final : public image::Source {
 public:
  SharedSource(const Source& source, const Rect& region, int reduction)
      : Source(source.size(), source.channels()),
        source_(source),
        region_(region),
        reduction_(reduction),
        pixels_(source.decode(region, reduction)) {}

  [[nodiscard]] int most_reduction() const override { return reduction_; }

  [[nodiscard]] Pixels decode(const Rect& region, int reduction) const override {
    if (reduction != reduction_ || region.clipped(region_) != region) {
      return source_.decode(region, reduction);
    }
    return {Buffer(), pixels_.view.cropped(region.moved(-region_.left, -region_.top))};
  }

 private:
  const Source& source_;
  Rect region_;
  int reduction_;
  Pixels pixels_;
};

}  // namespace

bool only_selects(const image::Plan::Stage& stage) {
  return std::holds_alternative<image::Crop>(stage.step) ||
         std::holds_alternative<image::Transpose>(stage.step) ||
         std::holds_alternative<image::Convert>(stage.step);
}

std::unique_ptr<image::Source> decode_for(const image::Source& source,
                                          std::span<const image::Plan* const> plans,
                                          image::Precision precision) {
  if (plans.size() < 2) return nullptr;
  int reduction = precision == image::Precision::kFast ? source.most_reduction() : 1;
  for (const image::Plan* plan : plans) {
    if (reduction > 1) reduction = image::reduce(*plan, reduction).reduction;
  }
  const auto region_of = [&](const image::Plan* plan) {
    return reduction > 1 ? region_read(image::reduce(*plan, reduction).plan) : region_read(*plan);
  };
  Rect all = region_of(plans.front());
  for (const image::Plan* plan : plans.subspan(1)) {
    const Rect one = region_of(plan);
    all = {std::min(all.left, one.left), std::min(all.top, one.top), std::max(all.right, one.right),
           std::max(all.bottom, one.bottom)};
  }
  const record::Span span(record::Kind::kDecode);
  return std::make_unique<SharedSource>(source, all, reduction);
}

}  // namespace feedline::recipe
