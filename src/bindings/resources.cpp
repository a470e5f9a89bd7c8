#include "analysis/resources.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "base/error.h"
#include "bindings/bindings.h"
#include "record/sampler.h"

namespace feedline::bindings {
namespace {

using analysis::Level;
using analysis::Point;
using analysis::Resources;
using analysis::Total;
using analysis::Usage;
using nb::literals::operator""_a;

Resources read_resources(const std::filesystem::path& path, int64_t from_ns, int64_t to_ns) {
  try {
    return {record::LogReader(path), from_ns, to_ns};
  } catch (const Error& unreadable) {
    // Python knows no plain Error, which is what a file that is not a log gives.
    throw StorageError(unreadable.what());
  }
}

void bind_counters(nb::module_& module) {
  nb::class_<Point>(module, "CounterPoint")
      .def_ro("at_s", &Point::at_s)
      .def_ro("value", &Point::value);
  nb::class_<Level>(module, "CounterLevel")
      .def_ro("values", &Level::values)
      .def_ro("first", &Level::first)
      .def_ro("last", &Level::last)
      .def_ro("peak", &Level::peak)
      .def_ro("growth_per_s", &Level::growth_per_s)
      .def_ro("series", &Level::series);
  nb::class_<Total>(module, "CounterTotal")
      .def_ro("increase", &Total::increase)
      .def_ro("covered_s", &Total::covered_s)
      .def_ro("rates", &Total::rates)
      .def_ro("series", &Total::series);
  nb::class_<Usage>(module, "Usage")
      .def_ro("levels", &Usage::levels)
      .def_ro("totals", &Usage::totals)
      .def_ro("whole_run", &Usage::whole_run);
}

}  // namespace

void bind_resources(nb::module_& module) {
  nb::class_<record::Sampler>(module, "Sampler")
      .def(nb::init<const std::filesystem::path&, uint32_t, size_t>(), "path"_a, "root_pid"_a,
           "most_bytes"_a)
      .def("stop", &record::Sampler::stop, WithoutGil());

  bind_counters(module);
  nb::class_<Resources>(module, "Resources")
      .def_prop_ro("host", &Resources::host)
      .def_prop_ro("pids", &Resources::pids)
      .def_prop_ro("dropped", &Resources::dropped)
      .def(
          "use_of",
          [](const Resources& self, const std::vector<uint32_t>& pids) {
            return self.use_of(pids);
          },
          "pids"_a);
  module.def("read_resources", read_resources, "path"_a, "from_ns"_a, "to_ns"_a, WithoutGil());
}

}  // namespace feedline::bindings
