#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings/recipe.h"
#include "recipe/effects.h"
#include "recipe/flow.h"
#include "recipe/framing.h"
#include "recipe/tiling.h"
#include "recipe/warps.h"

// Python checks the ranges of all settings, since it can leave a step to the library.
namespace feedline::bindings {
namespace {

using recipe::Amount;
using recipe::Op;
using recipe::Range;
using recipe::Resampling;
using recipe::Sampling;
using nb::literals::operator""_a;

std::vector<kernels::Filter> filters_of(const std::vector<uint8_t>& numbers) {
  if (numbers.empty() || std::ranges::max(numbers) > static_cast<int>(kernels::Filter::kHamming)) {
    throw nb::value_error("expected one or more of Pillow's filters");
  }
  std::vector<kernels::Filter> filters;
  filters.reserve(numbers.size());
  for (const uint8_t number : numbers) filters.push_back(static_cast<kernels::Filter>(number));
  return filters;
}

void bind_settings(nb::module_& module) {
  nb::class_<Size>(module, "Size")
      .def(nb::init<int, int>(), "width"_a, "height"_a)
      .def_ro("width", &Size::width)
      .def_ro("height", &Size::height);
  nb::class_<Range>(module, "Range").def(nb::init<double, double>(), "low"_a, "high"_a);
  nb::class_<Resampling>(module, "Resampling")
      .def(
          "__init__",
          [](Resampling* self, const std::vector<uint8_t>& filters, image::PassOrder order,
             kernels::Weighting weighting) {
            new (self) Resampling{filters_of(filters), order, weighting};
          },
          "filters"_a, "order"_a, "weighting"_a = kernels::Weighting::kPillow);
  nb::class_<Sampling>(module, "Sampling")
      .def(
          "__init__",
          [](Sampling* self, const std::vector<uint8_t>& filters, image::Colour fill) {
            new (self) Sampling{filters_of(filters), fill};
          },
          "filters"_a, "fill"_a);
  nb::class_<recipe::Tiling>(module, "Tiling")
      .def(nb::init<int, int, int, bool, Resampling>(), "side"_a, "least"_a, "most"_a,
           "thumbnail"_a, "resampling"_a);
  module.def("tile_grid", recipe::tile_grid, "image"_a, "side"_a, "least"_a, "most"_a);
  nb::class_<recipe::PatchBudget>(module, "PatchBudget")
      .def(nb::init<int, int, int>(), "most"_a, "least"_a, "patch"_a)
      .def("grid", &recipe::PatchBudget::grid, "image"_a);
  nb::class_<recipe::KeptRatio>(module, "KeptRatio")
      .def(nb::init<Size, double, double, Range, bool, double, Range>(), "size"_a, "longest"_a,
           "scale_probability"_a, "scale"_a, "scales_area"_a, "aspect_probability"_a, "aspect"_a);
  using Point = std::array<double, 2>;
  nb::class_<recipe::AffineRanges>(module, "AffineRanges")
      .def(nb::init<Range, Point, Range, Range, Range, std::optional<Point>, bool>(), "angle"_a,
           "shift"_a, "scale"_a, "shear_x"_a, "shear_y"_a, "centre"_a.none(), "v2"_a);
  nb::class_<recipe::Level>(module, "Level")
      .def(nb::init<double, double, bool, bool, double, Range>(), "highest"_a, "scale"_a,
           "truncates"_a, "either_sign"_a, "offset"_a, "limits"_a);
}

// Python's view of an image::Pad, which plans bind as one of their steps.
struct Border {
  Border(const std::array<int, 4>& sides, uint8_t mode, image::Colour fill)
      : pad{sides[0], sides[1], sides[2], sides[3], static_cast<image::PadMode>(mode), fill} {
    if (pad.mode > image::PadMode::kSymmetric) throw nb::value_error("no such padding mode");
  }

  image::Pad pad;
};

void bind_framing(nb::class_<Op>& op) {
  op.def_static(
        "pad", [](const Border& border) { return recipe::pad(border.pad); }, "border"_a)
      .def_static(
          "center_crop",
          [](Size size, const Border& border) { return recipe::center_crop(size, border.pad); },
          "size"_a, "border"_a)
      .def_static(
          "random_crop",
          [](Size size, const Border& border, bool pad_if_needed) {
            return recipe::random_crop(size, border.pad, pad_if_needed);
          },
          "size"_a, "border"_a, "pad_if_needed"_a)
      .def_static(
          "random_crop_or_pad",
          [](Size size, const Border& border) {
            return recipe::random_crop_or_pad(size, border.pad);
          },
          "size"_a, "border"_a)
      .def_static("random_region", recipe::random_region, "area"_a, "aspect"_a)
      .def_static("require_size", recipe::require_size, "size"_a)
      .def_static(
          "flip",
          [](bool vertically) {
            using enum image::Transposition;
            return recipe::transpose(vertically ? kFlipTopBottom : kFlipLeftRight);
          },
          "vertically"_a);
}

}  // namespace

void bind_recipe_ops(nb::module_& module) {
  bind_settings(module);
  nb::class_<Border>(module, "Border")
      .def(nb::init<const std::array<int, 4>&, uint8_t, image::Colour>(), "margins"_a, "mode"_a,
           "fill"_a);
  nb::class_<Amount>(module, "Amount")
      .def_static("uniform", recipe::uniform_amount, "range"_a)
      .def_static("listed", recipe::listed_amount, "values"_a)
      .def_static("normal", recipe::normal_amount, "mean"_a, "deviation"_a)
      .def_static("levelled", recipe::levelled_amount, "magnitude"_a, "level"_a)
      .def_static("up_to", recipe::amount_up_to, "low"_a, "end"_a);

  nb::class_<Op> op(module, "Op");
  bind_framing(op);
  op.def_static("sequence", recipe::sequence, "ops"_a)
      .def_static("maybe", recipe::maybe, "probability"_a, "op"_a)
      .def_static("pick", recipe::pick, "ops"_a, "weights"_a, "count"_a, "repeats"_a)
      .def_static("resize", recipe::resize, "size"_a, "resampling"_a)
      .def_static("resize_shorter", recipe::resize_shorter, "shorter"_a.none(), "longest"_a.none(),
                  "resampling"_a)
      .def_static("resize_keeping_ratio", recipe::resize_keeping_ratio, "rule"_a, "resampling"_a)
      .def_static("resize_to_budget", recipe::resize_to_budget, "budget"_a, "resampling"_a)
      .def_static("effect", recipe::effect, "name"_a, "amount"_a)
      .def_static("kernel_blur", recipe::kernel_blur, "kernel"_a, "sigma"_a)
      .def_static("gray", recipe::gray, "channels"_a)
      .def_static("to_rgb", recipe::to_rgb)
      .def_static("warp", recipe::warp, "name"_a, "amount"_a, "sampling"_a)
      .def_static("random_affine", recipe::random_affine, "ranges"_a, "sampling"_a)
      .def(
          "outline",
          [](const Op& self, std::optional<Size> size, std::optional<int> channels) {
            const recipe::Outline out = self.outline({size, channels});
            return std::pair(out.size, out.channels);
          },
          "size"_a.none(), "channels"_a.none());
}

}  // namespace feedline::bindings
