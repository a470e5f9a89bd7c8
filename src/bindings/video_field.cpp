#include "loader/video_field.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include "bindings/bindings.h"
#include "dataset/video_cells.h"
#include "io/views.h"

namespace feedline::bindings {
namespace {

using nb::literals::operator""_a;

// The video has to keep `decode` alive. Only Python's threads may use it.
video::Opening with_fallback(video::Opening opening, nb::handle decode) {
  opening.fallback = [decode](Bytes encoded, const std::string& name, bool alone) {
    const Relocked locked;
    const nb::object decoded = decode(python_bytes(encoded), file_system_text(name.c_str()), alone);
    return std::shared_ptr<const image::Source>(
        image::DecodedSource::of(nb::cast<const image::Source&>(decoded)));
  };
  return opening;
}

std::unique_ptr<video::Video> open_video_input(const std::shared_ptr<loader::VideoInput>& input,
                                               const video::Opening& opening, nb::handle decode) {
  const Unlocked unlocked;
  return loader::open_input(input, with_fallback(opening, decode));
}

std::unique_ptr<video::Video> open_frames_at(const nb::bytes& path, const video::Opening& opening,
                                             nb::handle decode) {
  const std::string location = string_of(path);
  const Unlocked unlocked;
  const auto input = std::make_shared<loader::VideoInput>();
  input->cell = dataset::video_cell(location, 0);
  return loader::open_input(input, with_fallback(opening, decode));
}

std::unique_ptr<video::Video> open_frames_in(const nb::bytes& content,
                                             const video::Opening& opening, nb::handle decode) {
  const Bytes bytes = bytes_in(content);
  const Unlocked unlocked;
  const auto open = [bytes](size_t /*number*/) {
    return io::in_memory(bytes, nullptr, "the " + std::to_string(bytes.size()) + " bytes given");
  };
  return video::open_files({1, open}, with_fallback(opening, decode));
}

void bind_video_opening(nb::module_& module) {
  module.attr("STILLS_FPS") = video::kDefaultStillsFps;
  module.def("image_extensions", [] {
    return std::vector<std::string>(dataset::kImageExtensions.begin(),
                                    dataset::kImageExtensions.end());
  });
  nb::class_<video::Opening>(module, "VideoOpening")
      .def(nb::init<int64_t, double, bool>(), "max_pixels"_a, "stills_fps"_a, "decodes_jpeg"_a);
  module.def("open_frames_at", open_frames_at, "path"_a, "opening"_a, "decode"_a,
             nb::keep_alive<0, 3>());
  module.def("open_frames_in", open_frames_in, "content"_a, "opening"_a, "decode"_a,
             nb::keep_alive<0, 1>(), nb::keep_alive<0, 3>());
  nb::class_<loader::VideoInput>(module, "VideoInput")
      .def_prop_ro("name",
                   [](const loader::VideoInput& it) { return file_system_text(it.name().c_str()); })
      .def_ro("range", &loader::VideoInput::range)
      .def("open", open_video_input, "opening"_a, "decode"_a, nb::keep_alive<0, 3>());
}

}  // namespace

void bind_video_field(nb::module_& module) {
  bind_video_opening(module);
  nb::class_<loader::VideoRecipe>(module, "VideoRecipe")
      .def(
          "__init__",
          [](loader::VideoRecipe* self, const video::Sampler& sampler, bool several,
             const recipe::View& view, bool fast, const video::Opening& opening, bool defers) {
            new (self)
                loader::VideoRecipe{sampler, several, view, precision_of(fast), opening, defers};
          },
          "sampler"_a, "several"_a, "view"_a, "fast"_a, "opening"_a, "defers"_a = false);
  nb::class_<loader::VideoBounds>(module, "VideoBounds")
      .def(nb::init<video::TimeRange, bool, bool>(), "fixed"_a, "start_in_column"_a,
           "end_in_column"_a);
  module.def("video_field", loader::video_field, "recipe"_a.none(), "bounds"_a, "timestamps"_a,
             "placed"_a);
}

}  // namespace feedline::bindings
