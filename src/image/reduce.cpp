#include "image/reduce.h"

#include <algorithm>
#include <cmath>
#include <span>

namespace feedline::image {
namespace {

using Stages = std::span<const Plan::Stage>;

// Padding is counted in pixels, and so are blurs and shifts. Tone curves do not commute with the
// decoder's averaging.
bool needs_full_size(const Plan::Stage& stage) {
  if (const auto* crop = std::get_if<Crop>(&stage.step)) {
    return crop->rect.clipped(Rect::of(stage.in_size)) != crop->rect;
  }
  return !std::holds_alternative<Transpose>(stage.step) &&
         !std::holds_alternative<Convert>(stage.step);
}

// `part` is in full-size pixels, and counts from the corner of `window`.
Box narrowed(const Box& window, const Box& part, int reduction) {
  const float scale = 1.0F / static_cast<float>(reduction);
  return {window.left + (part.left * scale), window.top + (part.top * scale),
          window.left + (part.right * scale), window.top + (part.bottom * scale)};
}

Box to_box(const Rect& rect) {
  return {static_cast<float>(rect.left), static_cast<float>(rect.top),
          static_cast<float>(rect.right), static_cast<float>(rect.bottom)};
}

Rect enclosing(const Box& box) {
  return {static_cast<int>(box.left), static_cast<int>(box.top),
          static_cast<int>(std::ceil(box.right)), static_cast<int>(std::ceil(box.bottom))};
}

// Replays the steps before the resize on the reduced image. Crops no longer fall on whole pixels,
// so they narrow a fractional window that becomes the resize's box.
Plan reduce_head(Plan plan, Size full_size, Stages head, Resize resize, int reduction) {
  Box window = narrowed({}, Box::of(full_size), reduction);
  for (const Plan::Stage& stage : head) {
    if (const auto* crop = std::get_if<Crop>(&stage.step)) {
      window = narrowed(window, to_box(crop->rect), reduction);
      continue;
    }
    if (const auto* transpose = std::get_if<Transpose>(&stage.step)) {
      window = transpose->forward(window, Box::of(plan.size()));
    }
    plan = plan.then(stage.step);
  }
  const Rect kept = enclosing(window);
  const Box corner = to_box(kept);
  resize.box =
      narrowed({window.left - corner.left, window.top - corner.top}, resize.box, reduction);
  return plan.then(Crop{kept}).then(resize);
}

}  // namespace

ReducedPlan reduce(const Plan& plan, int most_reduction) {
  const Stages stages = plan.stages();
  const auto first = std::ranges::find_if(
      stages, [](const Plan::Stage& stage) { return std::holds_alternative<Resize>(stage.step); });
  const Stages head(stages.begin(), first);
  if (first == stages.end() || std::ranges::any_of(head, needs_full_size)) return {plan};

  const auto& resize = std::get<Resize>(first->step);
  const Box target = Box::of(resize.size);
  const float shrink = std::min((resize.box.right - resize.box.left) / target.right,
                                (resize.box.bottom - resize.box.top) / target.bottom);
  int reduction = 1;
  while (reduction < most_reduction && shrink >= static_cast<float>(2 * reduction)) reduction *= 2;
  // These leave most values out of the result, and a reduced decode averages all of them.
  const bool skips = resize.filter == kernels::Filter::kNearest ||
                     resize.weighting == kernels::Weighting::kTorchAliased;
  if (reduction == 1 || skips) return {plan};

  const Size full = plan.in_size();
  const Size small{divide_up(full.width, reduction), divide_up(full.height, reduction)};
  Plan reduced = reduce_head(Plan(small, plan.in_channels()), full, head, resize, reduction);
  for (const Plan::Stage& stage : Stages(first + 1, stages.end())) {
    reduced = reduced.then(stage.step);
  }
  return {reduced, reduction};
}

}  // namespace feedline::image
