#include "image/render.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <memory>
#include <ranges>
#include <stdexcept>
#include <tuple>
#include <utility>
#include <vector>

#include "image/augment.h"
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

  // One that does not has nothing to apply.
  [[nodiscard]] bool pads() const { return inside_ != wanted_; }

  [[nodiscard]] Pixels apply(const Pixels& in) const {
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
    in.view = step_.applied(in.view);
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
    if (step_.channels == 3 || in.view.channels == 1) return in;
    return kernels::rgb_to_gray(kernels::as_planar(std::move(in)).view);
  }

 private:
  Convert step_;
  Rect window_;
};

// For a step that keeps the size. What the edge of needed() spoils lies outside the window.
class FilterTask {
 public:
  // `step` must outlive the task.
  template <typename Filter>
  FilterTask(const Filter& step, Size in_size, const Rect& window)
      : filter_([&step](Pixels in) { return filtered(step, std::move(in)); }),
        window_(window),
        needed_(grown(window, reach(step)).clipped(Rect::of(in_size))) {}

  [[nodiscard]] Rect needed() const { return needed_; }

  [[nodiscard]] Pixels apply(Pixels in) const {
    Pixels out = filter_(kernels::as_planar(std::move(in)));
    out.view = out.view.cropped(window_.moved(-needed_.left, -needed_.top));
    return out;
  }

 private:
  static Rect grown(const Rect& rect, Size by) {
    return {rect.left - by.width, rect.top - by.height, rect.right + by.width,
            rect.bottom + by.height};
  }

  std::function<Pixels(Pixels)> filter_;
  Rect window_;
  Rect needed_;
};

class AffineTask {
 public:
  AffineTask(const Affine& step, Size in_size, const Rect& window)
      : step_(step), in_size_(in_size), window_(window) {}

  [[nodiscard]] Rect needed() const { return Rect::of(in_size_); }

  [[nodiscard]] Pixels apply(Pixels in) const {
    return kernels::warp(widened_for(std::move(in), step_.fill).view, step_, window_);
  }

 private:
  Affine step_;
  Size in_size_;
  Rect window_;
};

class PadTask {
 public:
  PadTask(const Pad& step, Size in_size, const Rect& window) : fill_(step.fill) {
    const Rect wanted = window.moved(-step.left, -step.top);
    columns_ = kernels::extended_axis(wanted.left, wanted.right, in_size.width, step.mode);
    rows_ = kernels::extended_axis(wanted.top, wanted.bottom, in_size.height, step.mode);
    std::tie(needed_.left, needed_.right) = rebase(columns_);
    std::tie(needed_.top, needed_.bottom) = rebase(rows_);
  }

  [[nodiscard]] Rect needed() const { return needed_; }

  [[nodiscard]] Pixels apply(Pixels in) const {
    in = widened_for(kernels::as_planar(std::move(in)), fill_);
    return kernels::remap(in.view, columns_, rows_, fill_);
  }

 private:
  // Gives the stretch that a map shows, which is never empty, and counts the map from its start.
  static std::pair<int, int> rebase(kernels::AxisMap& map) {
    const int last = std::max(std::ranges::max(map), 0);
    int first = last;
    for (const int shown : map) first = shown == kernels::kOutside ? first : std::min(first, shown);
    for (int& shown : map) shown -= shown == kernels::kOutside ? 0 : first;
    return {first, last + 1};
  }

  kernels::AxisMap columns_;
  kernels::AxisMap rows_;
  Colour fill_;
  Rect needed_;
};

using Task =
    std::variant<CropTask, Resizer, TransposeTask, ConvertTask, FilterTask, AffineTask, PadTask>;

struct TaskMaker {
  Size in_size;
  Rect window;

  Task operator()(const Crop& step) const { return CropTask(step, in_size, window); }
  Task operator()(const Resize& step) const { return Resizer(step, in_size, window); }
  Task operator()(const Transpose& step) const { return TransposeTask(step, in_size, window); }
  Task operator()(const Convert& step) const { return ConvertTask(step, window); }
  Task operator()(const Affine& step) const { return AffineTask(step, in_size, window); }
  Task operator()(const Pad& step) const { return PadTask(step, in_size, window); }
  Task operator()(const auto& step) const { return FilterTask(step, in_size, window); }
};

class Tasks {
 public:
  Tasks(const Plan& plan, Precision precision, int most_reduction)
      : in_size_(plan.in_size()),
        reduced_(precision == Precision::kExact ? ReducedPlan{plan} : reduce(plan, most_reduction)),
        window_(Rect::of(plan.size())) {
    // Backwards to find what survives, so that run() computes only that.
    tasks_.reserve(reduced_.plan.stages().size());
    for (const Plan::Stage& stage : std::views::reverse(reduced_.plan.stages())) {
      Task task = std::visit(TaskMaker{stage.in_size, window_}, stage.step);
      window_ = std::visit([](const auto& each) -> Rect { return each.needed(); }, task);
      const auto* const crop = std::get_if<CropTask>(&task);
      if (crop == nullptr || crop->pads()) tasks_.push_back(std::move(task));
    }
  }
  Tasks(const Tasks&) = delete;
  Tasks& operator=(const Tasks&) = delete;

  void run(const Source& source, const Destination& out) const {
    const Plan& plan = reduced_.plan;
    if (in_size_ != source.size() || plan.in_channels() != source.channels() ||
        reduced_.reduction > source.most_reduction()) {
      throw std::invalid_argument("the plan was made for an image of another shape");
    }
    auto next = tasks_.rbegin();
    const Resizer* const resizer = tasks_.empty() ? nullptr : std::get_if<Resizer>(&*next);
    Pixels pixels;
    if (resizer != nullptr && resizer->starts_with_width() && source.decodes_in_bands()) {
      pixels = resizer->apply_in_bands(source, window_, reduced_.reduction);
      ++next;
    } else {
      const record::Span decoding(record::Kind::kDecode);
      pixels = source.decode(window_, reduced_.reduction);
    }
    for (; next != tasks_.rend(); ++next) {
      pixels = std::visit([&](const auto& each) { return each.apply(std::move(pixels)); }, *next);
    }
    const bool widen = pixels.view.channels != plan.channels();
    kernels::store(widen ? pixels.view.repeated(plan.channels()) : pixels.view, out.layout,
                   out.table, out.data);
  }

 private:
  Size in_size_;
  // Tasks refer to its steps.
  ReducedPlan reduced_;
  // What is decoded.
  Rect window_;
  // The last comes first.
  std::vector<Task> tasks_;
};

}  // namespace

Renderer::Renderer(const Plan& plan, Precision precision, int most_reduction)
    : run_(std::bind_front(&Tasks::run, std::make_shared<Tasks>(plan, precision, most_reduction))) {
}

void Renderer::render(const Source& source, const Destination& out) const {
  static const record::Name fused = record::intern("fused transforms");
  const record::Span span(record::Kind::kTransform, fused);
  run_(source, out);
}

void render(const Source& source, const Plan& plan, Precision precision, const Destination& out) {
  Renderer(plan, precision, source.most_reduction()).render(source, out);
}

}  // namespace feedline::image
