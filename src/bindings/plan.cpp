#include "image/plan.h"

#include <nanobind/stl/array.h>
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
  nb::enum_<kernels::Weighting>(module, "Weighting")
      .value("PILLOW", kernels::Weighting::kPillow)
      .value("TORCH", kernels::Weighting::kTorch)
      .value("TORCH_ALIASED", kernels::Weighting::kTorchAliased);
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

void bind_augmenting_steps(nb::module_& module) {
  using namespace image;
  nb::enum_<Enhancement>(module, "Enhancement")
      .value("BRIGHTNESS", Enhancement::kBrightness)
      .value("CONTRAST", Enhancement::kContrast)
      .value("COLOUR", Enhancement::kColour)
      .value("SHARPNESS", Enhancement::kSharpness);
  nb::enum_<PadMode>(module, "PadMode")
      .value("CONSTANT", PadMode::kConstant)
      .value("EDGE", PadMode::kEdge)
      .value("REFLECT", PadMode::kReflect)
      .value("SYMMETRIC", PadMode::kSymmetric);
  nb::class_<Lookup>(module, "Lookup").def_prop_ro("table", [](const Lookup& step) {
    return python_bytes(step.table);
  });
  nb::class_<Enhance>(module, "Enhance")
      .def_ro("kind", &Enhance::kind)
      .def_ro("factor", &Enhance::factor);
  nb::class_<ShiftHue>(module, "ShiftHue").def_ro("shift", &ShiftHue::shift);
  nb::class_<AutoContrast>(module, "AutoContrast").doc() = "ImageOps.autocontrast";
  nb::class_<Equalize>(module, "Equalize").doc() = "ImageOps.equalize";
  nb::class_<Affine>(module, "Affine")
      .def_prop_ro("size", [](const Affine& step) { return pair_of(step.size); })
      .def_ro("matrix", &Affine::matrix)
      .def_prop_ro("filter", [](const Affine& step) { return static_cast<int>(step.filter); })
      .def_ro("fill", &Affine::fill);
  nb::class_<GaussianBlur>(module, "GaussianBlur").def_ro("radius", &GaussianBlur::radius);
  nb::class_<KernelBlur>(module, "KernelBlur")
      .def_prop_ro("kernel", [](const KernelBlur& step) { return pair_of(step.kernel); })
      .def_prop_ro("sigma",
                   [](const KernelBlur& step) { return std::pair(step.sigma_x, step.sigma_y); });
  nb::class_<Pad>(module, "Pad")
      .def_prop_ro("margins", [](const Pad& step) { return tuple_of(step); })
      .def_ro("mode", &Pad::mode)
      .def_ro("fill", &Pad::fill);
}

kernels::Filter filter_of(int filter) {
  return pillow_constant(filter, kernels::Filter::kHamming);
}

void bind_augmenting_methods(nb::class_<Plan>& plan_class) {
  using namespace image;
  plan_class
      .def(
          "lookup",
          [](const Plan& plan, const nb::bytes& table) {
            const auto* const values = static_cast<const uint8_t*>(table.data());
            return plan.then(Lookup{{values, values + table.size()}});
          },
          "table"_a)
      .def("invert", [](const Plan& plan) { return plan.then(inversion()); })
      .def(
          "solarize",
          [](const Plan& plan, double threshold) { return plan.then(solarization(threshold)); },
          "threshold"_a)
      .def(
          "posterize", [](const Plan& plan, int bits) { return plan.then(posterization(bits)); },
          "bits"_a)
      .def(
          "enhance",
          [](const Plan& plan, Enhancement kind, double factor) {
            return plan.then(Enhance{kind, factor});
          },
          "kind"_a, "factor"_a)
      .def(
          "shift_hue", [](const Plan& plan, double factor) { return plan.then(hue_shift(factor)); },
          "factor"_a)
      .def("autocontrast", [](const Plan& plan) { return plan.then(AutoContrast{}); })
      .def("equalize", [](const Plan& plan) { return plan.then(Equalize{}); })
      .def(
          "affine",
          [](const Plan& plan, int width, int height, const std::array<double, 6>& matrix,
             int filter, const Colour& fill) {
            return plan.then(Affine{{width, height}, matrix, filter_of(filter), fill});
          },
          "width"_a, "height"_a, "matrix"_a, "filter"_a, "fill"_a)
      .def(
          "rotate",
          [](const Plan& plan, double degrees, int filter, const Colour& fill) {
            return plan.then(rotation(plan.size(), degrees, filter_of(filter), fill));
          },
          "degrees"_a, "filter"_a, "fill"_a)
      .def(
          "gaussian_blur",
          [](const Plan& plan, double radius) { return plan.then(GaussianBlur{radius}); },
          "radius"_a)
      .def(
          "kernel_blur",
          [](const Plan& plan, int width, int height, double sigma_x, double sigma_y) {
            return plan.then(KernelBlur{{width, height}, sigma_x, sigma_y});
          },
          "width"_a, "height"_a, "sigma_x"_a, "sigma_y"_a)
      .def(
          "pad",
          [](const Plan& plan, const std::array<int, 4>& margins, PadMode mode,
             const Colour& fill) {
            return plan.then(Pad{margins[0], margins[1], margins[2], margins[3], mode, fill});
          },
          "margins"_a, "mode"_a, "fill"_a);
}

Plan resize(const Plan& plan, int width, int height, int filter, image::PassOrder order,
            const std::optional<BoxTuple>& box, kernels::Weighting weighting) {
  const auto make_box = [](auto... sides) { return Box{sides...}; };
  return plan.then(image::Resize{{width, height},
                                 filter_of(filter),
                                 box ? std::apply(make_box, *box) : Box::of(plan.size()),
                                 order,
                                 weighting});
}

std::vector<image::Step> steps_of(const Plan& plan) {
  std::vector<image::Step> steps;
  for (const Plan::Stage& stage : plan.stages()) steps.push_back(stage.step);
  return steps;
}

}  // namespace

void bind_plan(nb::module_& module) {
  bind_steps(module);
  bind_augmenting_steps(module);
  nb::class_<Plan> plan_class(module, "Plan");
  bind_augmenting_methods(plan_class);
  plan_class
      .def(
          "__init__",
          [](Plan* self, int width, int height, int channels) {
            new (self) Plan({width, height}, channels);
          },
          "width"_a, "height"_a, "channels"_a)
      .def_prop_ro("size", [](const Plan& plan) { return pair_of(plan.size()); })
      .def_prop_ro("channels", &Plan::channels)
      .def_prop_ro("steps", steps_of)
      .def_prop_ro("step_count", [](const Plan& plan) { return plan.stages().size(); })
      .def(
          "crop",
          [](const Plan& plan, int left, int top, int right, int bottom) {
            return plan.then(image::Crop{{left, top, right, bottom}});
          },
          "left"_a, "top"_a, "right"_a, "bottom"_a)
      .def("resize", resize, "width"_a, "height"_a, "filter"_a, "order"_a, "box"_a = nb::none(),
           "weighting"_a = kernels::Weighting::kPillow)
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
