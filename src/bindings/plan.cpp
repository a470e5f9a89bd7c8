#include "image/plan.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "base/error.h"
#include "bindings/bindings.h"

namespace feedline::bindings {
namespace {

using image::Plan;
using nb::literals::operator""_a;
using BoxTuple = std::tuple<float, float, float, float>;

template <typename Enum>
Enum pillow_constant(int value, Enum last) {
  if (value < 0 || value > static_cast<int>(last)) throw Declined("an unknown filter or method");
  return static_cast<Enum>(value);
}

std::pair<int, int> pair_of(Size size) {
  return {size.width, size.height};
}

template <typename Area>
auto tuple_of(const Area& area) {
  return std::tuple(area.left, area.top, area.right, area.bottom);
}

void bind_steps(nb::module_& module) {
  nb::enum_<image::PassOrder>(module, "PassOrder")
      .value("HORIZONTAL_FIRST", image::PassOrder::kHorizontalFirst)
      .value("VERTICAL_IF_VERY_TALL", image::PassOrder::kVerticalIfVeryTall)
      .value("VERTICAL_IF_SHRINKING", image::PassOrder::kVerticalIfShrinking);
  nb::class_<image::Crop>(module, "Crop").def_prop_ro("box", [](const image::Crop& step) {
    return tuple_of(step.rect);
  });
  nb::class_<image::Resize>(module, "Resize")
      .def_prop_ro("size", [](const image::Resize& step) { return pair_of(step.size); })
      .def_prop_ro("filter",
                   [](const image::Resize& step) { return static_cast<int>(step.filter); })
      .def_prop_ro("box", [](const image::Resize& step) { return tuple_of(step.box); });
  nb::class_<image::Transpose>(module, "Transpose")
      .def_prop_ro("method",
                   [](const image::Transpose& step) { return static_cast<int>(step.method); });
  nb::class_<image::Convert>(module, "Convert").def_ro("channels", &image::Convert::channels);
}

Plan resize(const Plan& plan, int width, int height, int filter, image::PassOrder order,
            const std::optional<BoxTuple>& box) {
  const auto make_box = [](auto... sides) { return Box{sides...}; };
  return plan.then(image::Resize{{width, height},
                                 pillow_constant(filter, kernels::Filter::kHamming),
                                 box ? std::apply(make_box, *box) : Box::of(plan.size()),
                                 order});
}

std::vector<image::Step> steps_of(const Plan& plan) {
  std::vector<image::Step> steps;
  for (const Plan::Stage& stage : plan.stages()) steps.push_back(stage.step);
  return steps;
}

}  // namespace

void bind_plan(nb::module_& module) {
  bind_steps(module);
  nb::class_<Plan>(module, "Plan")
      .def(
          "__init__",
          [](Plan* self, int width, int height, int channels) {
            new (self) Plan({width, height}, channels);
          },
          "width"_a, "height"_a, "channels"_a)
      .def_prop_ro("size", [](const Plan& plan) { return pair_of(plan.size()); })
      .def_prop_ro("channels", &Plan::channels)
      .def_prop_ro("steps", steps_of)
      .def(
          "crop",
          [](const Plan& plan, int left, int top, int right, int bottom) {
            return plan.then(image::Crop{{left, top, right, bottom}});
          },
          "left"_a, "top"_a, "right"_a, "bottom"_a)
      .def("resize", resize, "width"_a, "height"_a, "filter"_a, "order"_a, "box"_a = nb::none())
      .def(
          "transpose",
          [](const Plan& plan, int method) {
            return plan.then(
                image::Transpose{pillow_constant(method, image::Transposition::kTransverse)});
          },
          "method"_a)
      .def(
          "convert",
          [](const Plan& plan, int channels) { return plan.then(image::Convert{channels}); },
          "channels"_a);
}

}  // namespace feedline::bindings
