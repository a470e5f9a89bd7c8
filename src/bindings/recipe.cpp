#include "bindings/recipe.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include <array>
#include <cstring>
#include <functional>
#include <utility>

#include "bindings/dlpack.h"
#include "recipe/clip.h"
#include "recipe/compiled.h"
#include "recipe/orientation.h"
#include "recipe/shared_decode.h"

namespace feedline::bindings {
namespace {

using recipe::Drawing;
using recipe::Erasing;
using recipe::ImageRecipe;
using recipe::Shape;
using recipe::View;
using nb::literals::operator""_a;

std::vector<uint8_t> copied(const nb::bytes& bytes) {
  const Bytes all = bytes_in(bytes);
  return {all.begin(), all.end()};
}

// The memory of one view. Python gives its bytes their type and their shape.
struct Output {
  Output(const Shape& shape, size_t value_bytes)
      : buffer(recipe::tensor_bytes(shape, value_bytes)), shape(shape) {}

  nb::object release() {
    const auto rows = static_cast<size_t>(shape[shape.size() - 2]);
    const auto planes = static_cast<size_t>(shape[0] * (shape.size() == 4 ? shape[1] : 1));
    const Size size{static_cast<int>(buffer.size() / planes / rows), static_cast<int>(rows)};
    return to_dlpack(std::move(buffer), size, static_cast<int>(planes), Layout::kPlanar,
                     nb::dtype<uint8_t>());
  }

  Buffer buffer;
  Shape shape;
};

// For each channel, the mean and the deviation that its floats may have been normalised with.
using Normals = std::vector<std::pair<float, float>>;

std::vector<kernels::Formula> formulas_for(const nb::bytes& table, const Normals& normals) {
  std::array<float, 256> values{};
  if (table.size() != normals.size() * sizeof values) return {};
  std::vector<kernels::Formula> formulas;
  for (const auto& [mean, deviation] : normals) {
    std::memcpy(values.data(), table.c_str() + (formulas.size() * sizeof values), sizeof values);
    const std::optional<kernels::Formula> formula = kernels::find_formula(values, mean, deviation);
    if (!formula) return {};
    formulas.push_back(*formula);
  }
  return formulas;
}

void construct_view(View* self, uint64_t first_stream, std::vector<recipe::Op> ops,
                    std::optional<recipe::Tiling> tiling, size_t value_bytes, const nb::bytes& gray,
                    const nb::bytes& rgb, std::vector<Erasing> erasings, const Normals& normals) {
  const auto holds = [&](const nb::bytes& table, size_t channels) {
    return table.size() == 0 || table.size() == channels * 256 * value_bytes;
  };
  const bool tabled = gray.size() + rgb.size() > 0 && (value_bytes == 2 || value_bytes == 4);
  if ((value_bytes != 1 && !tabled) || !holds(gray, 1) || !holds(rgb, 3)) {
    throw nb::value_error("a table needs 256 values of 1, 2 or 4 bytes for each channel");
  }
  new (self) View{first_stream,
                  std::move(ops),
                  std::move(tiling),
                  {value_bytes, copied(gray), copied(rgb), formulas_for(rgb, normals)},
                  std::move(erasings)};
}

nb::object render_view(const View& view, const image::Source& source, const Drawing& drawing,
                       bool fast, bool channels_last) {
  Output out(drawing.shape(), view.conversion.value_bytes);
  {
    const Unlocked unlocked;
    view.render(source, drawing, precision_of(fast),
                channels_last ? Layout::kInterleaved : Layout::kPlanar, out.buffer.data());
  }
  return out.release();
}

using DrawnClip = std::tuple<std::vector<int64_t>, const View*, const Drawing*>;

// The bytes of all clips, and where each starts. Clips of one type have no gap between them.
auto render_drawn_clips(video::Video& video, const std::vector<DrawnClip>& drawn, bool fast) {
  std::vector<recipe::Clip> clips;
  std::vector<size_t> starts;
  size_t end = 0;
  for (const auto& [frames, view, drawing] : drawn) {
    clips.push_back({frames, view, drawing, nullptr});
    starts.push_back(round_up(end, view->conversion.value_bytes));
    end = starts.back() + clips.back().bytes();
  }
  Buffer buffer(end);
  for (size_t index = 0; index < clips.size(); ++index) {
    clips[index].out = buffer.data() + starts[index];
  }
  {
    const Unlocked unlocked;
    recipe::render_clips(video, clips, precision_of(fast));
  }
  return std::pair(
      to_dlpack(shared(std::move(buffer)), {static_cast<int64_t>(end)}, nb::dtype<uint8_t>()),
      starts);
}

auto choices_of(const View& view, const image::Plan& start, uint64_t key) {
  std::vector<recipe::Choice> choices;
  std::ignore = view.draw(start, key, &choices);
  std::vector<std::pair<std::string_view, std::vector<double>>> pairs;
  pairs.reserve(choices.size());
  for (recipe::Choice& choice : choices) pairs.emplace_back(choice.name, std::move(choice.values));
  return pairs;
}

std::unique_ptr<image::Source> decode_for_drawings(const image::Source& source,
                                                   const std::vector<const Drawing*>& drawings,
                                                   bool fast) {
  std::vector<const image::Plan*> plans;
  for (const Drawing* drawing : drawings) {
    for (const image::Plan& plan : drawing->reads()) plans.push_back(&plan);
  }
  const Unlocked unlocked;
  return recipe::decode_for(source, plans, precision_of(fast));
}

auto make_views(const ImageRecipe& recipe, nb::handle encoded, const std::vector<uint64_t>& keys) {
  const BorrowedBytes borrowed(encoded);
  std::vector<Output> outputs;
  {
    const Unlocked unlocked;
    recipe.make(borrowed.bytes(), keys, [&](size_t view, const Shape& shape) {
      return outputs.emplace_back(shape, recipe.value_bytes(view)).buffer.data();
    });
  }
  std::vector<std::pair<nb::object, Shape>> views;
  views.reserve(outputs.size());
  for (Output& output : outputs) views.emplace_back(output.release(), output.shape);
  return views;
}

void bind_view(nb::module_& module) {
  nb::enum_<Erasing::Fill>(module, "ErasingFill")
      .value("CONSTANT", Erasing::Fill::kConstant)
      .value("COLOUR", Erasing::Fill::kColour)
      .value("NOISE", Erasing::Fill::kNoise);
  module.attr("NOISE_LEVELS") = Erasing::kNoiseLevels;
  nb::class_<Erasing>(module, "Erasing")
      .def(
          "__init__",
          [](Erasing* self, double probability, recipe::Range area, recipe::Range aspect, int least,
             int most, Erasing::Fill fill, const nb::bytes& palette) {
            new (self) Erasing{probability, area, aspect, least, most, fill, copied(palette)};
          },
          "probability"_a, "area"_a, "aspect"_a, "least"_a, "most"_a, "fill"_a, "palette"_a);
  nb::class_<Drawing>(module, "Drawing")
      .def_ro("plan", &Drawing::plan)
      .def_prop_ro("shape", &Drawing::shape);
  nb::class_<View>(module, "View")
      .def("__init__", construct_view, "first_stream"_a, "ops"_a, "tiling"_a.none(),
           "value_bytes"_a, "gray"_a, "rgb"_a, "erasings"_a, "normals"_a = Normals())
      .def(
          "shape", [](const View& view, Size size) { return view.shape({size, 3}); }, "size"_a)
      .def(
          "draw",
          [](const View& view, const image::Plan& start, uint64_t key) {
            return view.draw(start, key);
          },
          "start"_a, "key"_a)
      .def("unconverted", &View::unconverted)
      .def("choices", choices_of, "start"_a, "key"_a)
      .def("render", render_view, "source"_a, "drawing"_a, "fast"_a, "channels_last"_a);
  module.def("decode_for", decode_for_drawings, "source"_a, "drawings"_a, "fast"_a,
             nb::keep_alive<0, 1>(),
             nb::sig("def decode_for(source: Source, drawings: list[Drawing], fast: bool) "
                     "-> Source | None"));
}

}  // namespace

void bind_recipe(nb::module_& module) {
  bind_recipe_ops(module);
  bind_view(module);
  nb::class_<ImageRecipe>(module, "ImageRecipe")
      .def_prop_ro("views", &ImageRecipe::views)
      .def("fixed_shape", &ImageRecipe::fixed_shape, "view"_a)
      .def("make", make_views, "encoded"_a, "keys"_a);
  module.def(
      "compile_recipe",
      [](std::vector<View> views, bool fast, bool upright, int64_t max_pixels) {
        return recipe::compile(std::move(views), {precision_of(fast), upright, max_pixels});
      },
      "views"_a, "fast"_a, "upright"_a, "max_pixels"_a);
  module.def("render_clips", render_drawn_clips, "video"_a, "clips"_a, "fast"_a);
  module.def(
      "read_orientation",
      [](nb::handle file) { return recipe::read_orientation(BorrowedBytes(file).bytes()); },
      "file"_a);
  module.def("upright_rgb", recipe::upright_rgb, "size"_a, "channels"_a, "orientation"_a);
}

}  // namespace feedline::bindings
