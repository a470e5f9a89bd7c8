#include "video/sampling.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "bindings/bindings.h"
#include "video/selection.h"

namespace feedline::bindings {
namespace {

using nb::literals::operator""_a;

void bind_sampling_rules(nb::module_& module) {
  nb::enum_<video::Start>(module, "WindowStart")
      .value("RANDOM", video::Start::kRandom)
      .value("CENTER", video::Start::kCenter)
      .value("FIRST", video::Start::kFirst)
      .value("EVEN", video::Start::kEven);
  nb::class_<video::Uniform>(module, "UniformFrames")
      .def(nb::init<int64_t, bool>(), "frames"_a, "random"_a);
  nb::class_<video::Window>(module, "FrameWindow")
      .def(nb::init<int64_t, int64_t, video::Start>(), "frames"_a, "stride"_a, "start"_a);
  nb::class_<video::TimedWindow>(module, "TimedWindow")
      .def(nb::init<int64_t, double, video::Start>(), "frames"_a, "fps"_a, "start"_a);
  nb::class_<video::TimedSpread>(module, "TimedSpread")
      .def(nb::init<double, int64_t, int64_t, int64_t>(), "fps"_a, "min_frames"_a, "max_frames"_a,
           "multiple"_a);
  nb::class_<video::Listed>(module, "ListedFrames")
      .def(nb::init<std::vector<int64_t>>(), "frames"_a);
}

}  // namespace

void bind_sampling(nb::module_& module) {
  bind_sampling_rules(module);
  nb::class_<video::TimeRange>(module, "TimeRange")
      .def(nb::init<std::optional<double>, std::optional<double>>(), "start_s"_a.none(),
           "end_s"_a.none())
      .def_ro("start_s", &video::TimeRange::start_s)
      .def_ro("end_s", &video::TimeRange::end_s);
  nb::class_<video::Stretch>(module, "Stretch")
      .def_ro("first", &video::Stretch::first)
      .def_ro("frames", &video::Stretch::frames)
      .def_ro("start_s", &video::Stretch::start_s)
      .def_ro("end_s", &video::Stretch::end_s);
  nb::class_<video::Sampler>(module, "FrameSampler")
      .def(nb::init<decltype(video::Sampler::rule), int64_t, bool>(), "rule"_a, "clips"_a,
           "repeats_last"_a)
      .def_ro("clips", &video::Sampler::clips)
      .def_prop_ro("clip_length", video::clip_length)
      .def(
          "choose",
          [](const video::Sampler& sampler, const video::Video& opened,
             const video::TimeRange& range,
             uint64_t key) { return video::choose(sampler, opened.timeline(), range, key); },
          "video"_a, "range"_a, "key"_a);
  module.def(
      "stretch_of",
      [](const video::Video& opened, const video::TimeRange& range) {
        return video::stretch_of(opened.timeline(), range);
      },
      "video"_a, "range"_a);
  module.def(
      "frame_times_s",
      [](const video::Video& opened, const std::vector<int64_t>& frames) {
        std::vector<double> times_s;
        for (const int64_t frame : frames) {
          video::check_frame(frame, opened.timeline());
          times_s.push_back(opened.timeline().time_s(frame));
        }
        return times_s;
      },
      "video"_a, "frames"_a);
}

}  // namespace feedline::bindings
