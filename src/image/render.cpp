#include "image/render.h"

#include <cstring>
#include <ranges>
#include <stdexcept>
#include <utility>
#include <vector>

#include "image/reduce.h"
#include "image/resizer.h"
#include "kernels/colour.h"
#include "record/recorder.h"

namespace feedline::image {
namespace {

Pixels black(Size size, int channels) {
  Pixels pixels = Pixels::allocate(size, channels, Layout::kInterleaved);
  std::memset(pixels.buffer.data(), 0, pixels.buffer.size());
  return pixels;
}

// Each kind of task produces one window of one step's result. needed() is the part of the step's
// input that the window depends on, and apply() takes just that part. Gray stays one channel until
// the end, which gives the same pixels for a third of the work.

class CropTask {
 public:
  CropTask(const Crop& crop, Size in_size, const Rect& window)
      : wanted_(window.moved(crop.rect.left, crop.rect.top)),
        inside_(wanted_.clipped(Rect::of(in_size))) {}

  // One pixel stands in for none, so that no earlier task has to handle an empty window.
  [[nodiscard]] Rect needed() const { return inside_.empty() ? Rect{0, 0, 1, 1} : inside_; }

  [[nodiscard]] Pixels apply(Pixels in) const {
    if (inside_ == wanted_) return in;
    Pixels out = black(wanted_.size(), in.view.channels);
    for (int y = 0; !inside_.empty() && y < inside_.height(); ++y) {
      kernels::store(in.view.cropped({0, y, in.view.width, y + 1}), Layout::kInterleaved, {},
                     out.view.at(inside_.left - wanted_.left, inside_.top - wanted_.top + y));
    }
    return out;
  }

 private:
  Rect wanted_;
  Rect inside_;
};

class TransposeTask {
 public:
  TransposeTask(const Transpose& step, Size in_size, const Rect& window)
      : step_(step), needed_(step.backward(window, Rect::of(in_size))) {}

  [[nodiscard]] Rect needed() const { return needed_; }

  [[nodiscard]] Pixels apply(Pixels in) const {
    if (step_.mirrors()) in.view = in.view.mirrored();
    if (step_.turns_over()) in.view = in.view.upside_down();
    if (step_.swaps_axes()) in.view = in.view.transposed();
    return in;
  }

 private:
  Transpose step_;
  Rect needed_;
};

class ConvertTask {
 public:
  ConvertTask(const Convert& step, const Rect& window) : step_(step), window_(window) {}

  [[nodiscard]] Rect needed() const { return window_; }

  [[nodiscard]] Pixels apply(Pixels in) const {
    if (step_.channels == 1 && in.view.channels == 3) return kernels::rgb_to_gray(in.view);
    return in;
  }

 private:
  Convert step_;
  Rect window_;
};

using Task = std::variant<CropTask, Resizer, TransposeTask, ConvertTask>;

struct TaskMaker {
  Size in_size;
  Rect window;

  Task operator()(const Crop& step) const { return CropTask(step, in_size, window); }
  Task operator()(const Resize& step) const { return Resizer(step, in_size, window); }
  Task operator()(const Transpose& step) const { return TransposeTask(step, in_size, window); }
  Task operator()(const Convert& step) const { return ConvertTask(step, window); }
};

void run(const Source& source, const Plan& plan, int reduction, const Destination& out) {
  static const record::Name fused = record::intern("fused transforms");
  const record::Span span(record::Kind::kTransform, fused);

  // Backwards to find what survives, then forwards to compute only that.
  std::vector<Task> tasks;
  tasks.reserve(plan.stages().size());
  Rect window = Rect::of(plan.size());
  for (const Plan::Stage& stage : std::views::reverse(plan.stages())) {
    tasks.push_back(std::visit(TaskMaker{stage.in_size, window}, stage.step));
    window = std::visit([](const auto& task) -> Rect { return task.needed(); }, tasks.back());
  }
  Pixels pixels = [&] {
    const record::Span decoding(record::Kind::kDecode);
    return source.decode(window, reduction);
  }();
  for (const Task& task : std::views::reverse(tasks)) {
    pixels = std::visit([&](const auto& each) { return each.apply(std::move(pixels)); }, task);
  }
  const bool widen = pixels.view.channels != plan.channels();
  kernels::store(widen ? pixels.view.repeated(plan.channels()) : pixels.view, out.layout, out.table,
                 out.data);
}

}  // namespace

void render(const Source& source, const Plan& plan, Precision precision, const Destination& out) {
  if (plan.in_size() != source.size() || plan.in_channels() != source.channels()) {
    throw std::invalid_argument("the plan was made for an image of another shape");
  }
  if (precision == Precision::kExact) {
    run(source, plan, 1, out);
    return;
  }
  const ReducedPlan reduced = reduce(plan, source.most_reduction());
  run(source, reduced.plan, reduced.reduction, out);
}

}  // namespace feedline::image
