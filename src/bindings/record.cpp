#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string_view.h>

#include "bindings/bindings.h"
#include "record/recorder.h"
#include "record/tally.h"

namespace feedline::bindings {

void bind_record(nb::module_& module) {
  using nb::literals::operator""_a;
  using record::Kind;
  nb::enum_<Kind>(module, "Kind")
      .value("RANK", Kind::kRank)
      .value("ITERATE", Kind::kIterate)
      .value("WORKER", Kind::kWorker)
      .value("WAIT", Kind::kWait)
      .value("STEP", Kind::kStep)
      .value("DIGEST", Kind::kDigest)
      .value("FETCH", Kind::kFetch)
      .value("READ", Kind::kRead)
      .value("DECODE", Kind::kDecode)
      .value("TRANSFORM", Kind::kTransform)
      .value("COLLATE", Kind::kCollate);
  module.def("start_recording", record::start, "folder"_a);
  module.def("now_ns", record::now_ns);
  module.def("intern", record::intern, "text"_a);
  module.def("emit", record::emit, "kind"_a, "name"_a, "start_ns"_a, "value"_a = 0);

  nb::class_<record::Tally>(module, "Tally")
      .def(nb::init<const std::filesystem::path&>(), "path"_a)
      .def("add", &record::Tally::add, "label"_a)
      .def("count", &record::Tally::count, "label"_a)
      .def("counts", [](const record::Tally& tally) {
        nb::typed<nb::dict, nb::str, int> counts{nb::dict()};
        for (const auto& [label, count] : tally.counts()) {
          counts[file_system_text(label.c_str())] = count;
        }
        return counts;
      });
}

}  // namespace feedline::bindings
