#include "recipe/view.h"

#include <stdexcept>
#include <utility>

#include "base/error.h"
#include "recipe/shared_decode.h"
#include "record/recorder.h"

namespace feedline::recipe {
namespace {

kernels::ValueTable table_for(const Conversion& conversion, int channels) {
  if (conversion.gray.empty() && conversion.rgb.empty()) return {};
  const std::vector<uint8_t>& values = channels == 1 ? conversion.gray : conversion.rgb;
  if (values.empty()) throw Declined("the conversion is for another number of channels");
  if (conversion.postponed) return {};
  const bool computed = channels == std::ssize(conversion.formulas);
  return {values.data(), conversion.value_bytes, computed ? conversion.formulas.data() : nullptr};
}

std::unique_ptr<image::Source> staged_source(const image::Source& source, const image::Plan& plan,
                                             const image::Renderer& renderer) {
  const auto [width, height] = plan.size();
  const int channels = plan.channels();
  Buffer buffer = Buffer::scratch(static_cast<size_t>(plan.size().area()) * channels);
  renderer.render(source, {buffer.data(), Layout::kInterleaved, {}});
  const PixelView view{
      buffer.data(), width, height, channels, channels, ptrdiff_t{width} * channels, 1};
  return std::make_unique<image::DecodedSource>(Pixels{std::move(buffer), view});
}

}  // namespace

std::span<const image::Plan> Drawing::reads() const {
  if (tiles.empty() || staged) return {&plan, 1};
  return tiles;
}

Shape Drawing::shape() const {
  if (tiles.empty()) return {plan.channels(), plan.size().height, plan.size().width};
  const Size size = tiles.front().size();
  return {std::ssize(tiles), plan.channels(), size.height, size.width};
}

View View::unconverted() const {
  if (!erasings.empty()) throw std::invalid_argument("an erasing needs the converted values");
  View view = *this;
  view.conversion.postponed = true;
  view.conversion.value_bytes = 1;
  return view;
}

std::optional<Shape> View::shape(Outline in) const {
  for (const Op& op : ops) in = op.outline(in);
  if (tiling && tiling->most == 1) in.size = Size{1, 1};
  if (!in.size || !in.channels) return std::nullopt;
  if (tiling) return Shape{tiling->count(*in.size), *in.channels, tiling->side, tiling->side};
  return Shape{*in.channels, in.size->height, in.size->width};
}

Drawing View::draw(const image::Plan& start, uint64_t key, std::vector<Choice>* choices) const {
  Draft draft{start, Random(0), choices};
  uint64_t stream = first_stream;
  for (const Op& op : ops) {
    draft.random = Random(derive(key, stream++));
    op.draw(draft);
  }
  table_for(conversion, draft.plan.channels());  // Declines before anything is decoded.
  std::vector<std::vector<Erasing::Patch>> patches;
  for (const Erasing& erasing : erasings) {
    draft.random = Random(derive(key, stream++));
    patches.push_back(erasing.draw(draft, conversion.value_bytes));
  }
  Drawing drawing{std::move(draft.plan), {}, false, std::move(patches)};
  if (tiling) {
    const image::Plan& plan = drawing.plan;
    // Whatever computes pixels is done once, and not for each tile.
    drawing.staged = !std::ranges::all_of(plan.stages(), only_selects);
    drawing.tiles = tiling->cut(drawing.staged ? image::Plan(plan.size(), plan.channels()) : plan);
  }
  return drawing;
}

void View::render(const image::Source& source, const Drawing& drawing, image::Precision precision,
                  Layout layout, void* out) const {
  ViewRenderer(*this, drawing, precision, source.most_reduction()).render(source, layout, out);
}

ViewRenderer::ViewRenderer(const View& view, const Drawing& drawing, image::Precision precision,
                           int most_reduction)
    : view_(&view), drawing_(&drawing) {
  if (drawing.tiles.empty() || drawing.staged) {
    whole_.emplace(drawing.plan, precision, most_reduction);
  }
  for (const image::Plan& tile : drawing.tiles) {
    tiles_.emplace_back(tile, precision, whole_ ? 1 : most_reduction);
  }
}

void ViewRenderer::render(const image::Source& source, Layout layout, void* out) const {
  const image::Plan& plan = drawing_->plan;
  const kernels::ValueTable table = table_for(view_->conversion, plan.channels());
  if (!tiles_.empty()) {
    const auto stage = whole_ ? staged_source(source, plan, *whole_) : nullptr;
    auto* next = static_cast<uint8_t*>(out);
    for (const image::Renderer& tile : tiles_) {
      tile.render(stage ? *stage : source, {next, layout, table});
      next += drawing_->tiles.front().size().area() * plan.channels() * table.value_bytes;
    }
    return;
  }
  if (whole_) whole_->render(source, {out, layout, table});
  for (size_t index = 0; index < view_->erasings.size(); ++index) {
    for (const Erasing::Patch& patch : drawing_->patches.at(index)) {
      static const record::Name name = record::intern("RandomErasing");
      const record::Span span(record::Kind::kTransform, name);
      view_->erasings[index].paint(patch,
                                   {out, plan.size(), plan.channels(), table.value_bytes, layout});
    }
  }
}

}  // namespace feedline::recipe
