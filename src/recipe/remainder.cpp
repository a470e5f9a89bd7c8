#include "recipe/remainder.h"

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>

#include "image/resizer.h"

namespace feedline::recipe {
namespace {

using image::Plan;

// For each output along one axis, the sample that it shows. One that is negative is black.
using Shown = std::vector<int>;

// Of the result, in terms of the image from before the last crops and turns.
struct Selection {
  Shown columns;
  Shown rows;
  bool swapped = false;
};

bool moves_pixels(const Plan::Stage& stage) {
  return std::holds_alternative<image::Crop>(stage.step) ||
         std::holds_alternative<image::Transpose>(stage.step);
}

Shown stretch_of(const Shown& shown, int begin, int end) {
  Shown part(end - begin, -1);
  for (int at = std::max(begin, 0); at < std::min<int64_t>(end, std::ssize(shown)); ++at) {
    part[at - begin] = shown[at];
  }
  return part;
}

Selection selection_by(std::span<const Plan::Stage> stages, Size size) {
  Selection chosen{Shown(size.width), Shown(size.height)};
  auto& [columns, rows, swapped] = chosen;
  std::iota(columns.begin(), columns.end(), 0);
  std::iota(rows.begin(), rows.end(), 0);
  for (const Plan::Stage& stage : stages) {
    if (const auto* crop = std::get_if<image::Crop>(&stage.step)) {
      columns = stretch_of(columns, crop->rect.left, crop->rect.right);
      rows = stretch_of(rows, crop->rect.top, crop->rect.bottom);
      continue;
    }
    const auto& turn = std::get<image::Transpose>(stage.step);
    if (turn.mirrors()) std::ranges::reverse(columns);
    if (turn.turns_over()) std::ranges::reverse(rows);
    if (turn.swaps_axes()) {
      std::swap(columns, rows);
      swapped = !swapped;
    }
  }
  return chosen;
}

// The taps of an axis that stays as it is.
kernels::Taps copying_taps(int begin, int end) {
  constexpr uint32_t kOneInOneBit = 2;
  kernels::Taps taps{begin, end, {}, {{0, kOneInOneBit}}, 1};
  for (int at = 0; at < end - begin; ++at) taps.outputs.push_back({at, 1, 0});
  return taps;
}

int32_t weight_of(const kernels::Taps& taps, const kernels::Taps::Output& output, int tap) {
  const kernels::TapPair& pair = taps.pairs[output.pair_index + (tap / 2)];
  const auto half = [tap](uint32_t word) { return static_cast<int16_t>(word >> (tap % 2 * 16)); };
  return (half(pair.high) * (1 << kernels::kLowBits)) + half(pair.low);
}

// One axis, laid out as Remainder::weights() says.
struct Sums {
  int in_begin = 0;
  Job::Pass pass;
  std::vector<int32_t> weights;
};

Sums sums_for(const Shown& shown, const kernels::Axis& axis, const image::Resize& resize) {
  const int end = std::max(std::ranges::max(shown), 0) + 1;
  int begin = end - 1;
  for (const int each : shown) begin = each < 0 ? begin : std::min(begin, each);
  const kernels::Taps taps =
      axis.changes() ? kernels::make_taps(axis, resize.filter, begin, end, resize.weighting)
                     : copying_taps(begin, end);

  // Zero weights have been dropped, so an output may begin behind its successor.
  const int inputs = taps.in_end - taps.in_begin;
  std::vector<int> firsts(taps.outputs.size());
  int most = 1;
  for (int at = end - begin - 1, first = inputs; at >= 0; --at) {
    firsts[at] = first = std::min(first, taps.outputs[at].first);
    most = std::max(most, taps.outputs[at].first + taps.outputs[at].count - first);
  }

  const size_t outputs = shown.size();
  std::vector<int32_t> weights(outputs * (most + 1));
  // A black output has no weights, and begins where its neighbour does.
  const auto lit = std::ranges::find_if(shown, [](int each) { return each >= 0; });
  int at = lit == shown.end() ? 0 : *lit - begin;
  for (size_t out = 0; out < outputs; ++out) {
    if (shown[out] >= 0) at = shown[out] - begin;
    const int first = weights[out] = std::min(firsts[at], inputs - most);
    const kernels::Taps::Output& output = taps.outputs[at];
    for (int tap = 0; shown[out] >= 0 && tap < output.count; ++tap) {
      weights[((1 + output.first - first + tap) * outputs) + out] = weight_of(taps, output, tap);
    }
  }
  const Job::Pass pass{.inputs = inputs,
                       .outputs = std::ssize(shown),
                       .taps = most,
                       .bits = taps.short_bits.value_or(kernels::kWeightBits)};
  return {taps.in_begin, pass, std::move(weights)};
}

}  // namespace

Remainder::Remainder(const Plan& plan) : region_(plan.in_size(), plan.in_channels()) {
  const std::span<const Plan::Stage> stages = plan.stages();
  size_t kept = stages.size();
  while (kept > 0 && moves_pixels(stages[kept - 1])) --kept;
  const Size resized = kept < stages.size() ? stages[kept].in_size : plan.size();
  const auto [columns, rows, swapped] = selection_by(stages.subspan(kept), resized);

  image::Resize resize{.size = resized, .box = Box::of(resized)};
  if (kept > 0 && std::holds_alternative<image::Resize>(stages[kept - 1].step)) {
    resize = std::get<image::Resize>(stages[--kept].step);
  }
  for (const Plan::Stage& stage : stages.first(kept)) region_ = region_.then(stage.step);

  const Size in = region_.size();
  const Box& box = resize.box;
  Sums x =
      sums_for(swapped ? rows : columns, {in.width, box.left, box.right, resized.width}, resize);
  Sums y =
      sums_for(swapped ? columns : rows, {in.height, box.top, box.bottom, resized.height}, resize);
  x.pass.out_stride = swapped ? plan.size().width : 1;
  y.pass.out_stride = swapped ? 1 : plan.size().width;
  const Size read{static_cast<int>(x.pass.inputs), static_cast<int>(y.pass.inputs)};
  region_ = region_.then(image::Crop{Rect::of(read).moved(x.in_begin, y.in_begin)});

  vertical_first_ = image::runs_vertical_first(resize, in);
  if (vertical_first_) std::swap(x, y);
  passes_ = {x.pass, y.pass};
  weights_ = std::move(x.weights);
  weights_.insert(weights_.end(), y.weights.begin(), y.weights.end());
}

bool Remainder::is_all() const {
  return std::ranges::all_of(region_.stages(), [](const Plan::Stage& stage) {
    if (const auto* crop = std::get_if<image::Crop>(&stage.step)) {
      return crop->rect.clipped(Rect::of(stage.in_size)) == crop->rect;
    }
    const auto* convert = std::get_if<image::Convert>(&stage.step);
    return convert != nullptr ? convert->channels == 3 : moves_pixels(stage);
  });
}

Job Remainder::with_strides(int64_t x_stride, int64_t y_stride) const {
  Job job{.channels = region_.channels(), .passes = passes_};
  job.passes[0].stride = vertical_first_ ? y_stride : x_stride;
  job.passes[1].stride = vertical_first_ ? x_stride : y_stride;
  return job;
}

Job Remainder::on_region(int64_t frames) const {
  Job job = with_strides(1, region_.size().width);
  job.frames = frames;
  job.channel_stride = region_.size().area();
  job.frame_stride = job.channels * job.channel_stride;
  return job;
}

Job Remainder::on_source(int64_t frames, Layout layout) const {
  const bool planar = layout == Layout::kPlanar;
  int64_t offset = 0;
  int64_t x_stride = planar ? 1 : 3;
  int64_t y_stride = x_stride * region_.in_size().width;
  for (const Plan::Stage& stage : region_.stages()) {
    if (const auto* crop = std::get_if<image::Crop>(&stage.step)) {
      offset += (crop->rect.left * x_stride) + (crop->rect.top * y_stride);
    } else if (const auto* turn = std::get_if<image::Transpose>(&stage.step)) {
      if (turn->mirrors()) offset += (stage.in_size.width - 1) * std::exchange(x_stride, -x_stride);
      if (turn->turns_over()) {
        offset += (stage.in_size.height - 1) * std::exchange(y_stride, -y_stride);
      }
      if (turn->swaps_axes()) std::swap(x_stride, y_stride);
    }
  }
  Job job = with_strides(x_stride, y_stride);
  job.pixels_offset = offset;
  job.frames = frames;
  job.channel_stride = planar ? region_.in_size().area() : 1;
  job.frame_stride = 3 * region_.in_size().area();
  return job;
}

}  // namespace feedline::recipe
