#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "analysis/histogram.h"
#include "analysis/metrics.h"
#include "analysis/trace.h"
#include "bindings/bindings.h"

namespace feedline::bindings {
namespace {

using analysis::Metrics;
using analysis::Quantiles;
using analysis::RankMetrics;
using analysis::Ratio;
using analysis::Run;
using analysis::Work;
using nb::literals::operator""_a;

void bind_statistics(nb::module_& module) {
  nb::class_<Quantiles>(module, "Quantiles")
      .def_ro("p50", &Quantiles::p50)
      .def_ro("p95", &Quantiles::p95)
      .def_ro("p99", &Quantiles::p99)
      .def_ro("max", &Quantiles::max);
  nb::class_<analysis::Histogram>(module, "Histogram")
      .def(nb::init<>())
      .def("add", &analysis::Histogram::add, "value"_a, "times"_a = 1)
      .def("merge", &analysis::Histogram::merge, "other"_a)
      .def_prop_ro("count", &analysis::Histogram::count)
      .def_prop_ro("sum", &analysis::Histogram::sum)
      .def("quantiles", &analysis::Histogram::quantiles);
  nb::class_<Ratio>(module, "Ratio")
      .def_ro("centre", &Ratio::centre)
      .def_ro("low", &Ratio::low)
      .def_ro("high", &Ratio::high);
  module.def("quantiles", analysis::quantiles, "values"_a);
  module.def(
      "paired_ratio",
      [](const std::vector<double>& baseline, const std::vector<double>& candidate,
         double confidence) { return analysis::paired_ratio(baseline, candidate, confidence); },
      "baseline"_a, "candidate"_a, "confidence"_a = 0.95);
}

void bind_metrics(nb::module_& module) {
  nb::class_<analysis::StageTime>(module, "StageTime")
      .def_ro("self_s", &analysis::StageTime::self_s)
      .def_ro("calls", &analysis::StageTime::calls);
  nb::class_<Work>(module, "Work")
      .def_ro("batches", &Work::batches)
      .def_ro("busy_s", &Work::busy_s)
      .def_ro("cpu_s", &Work::cpu_s)
      .def_ro("stages", &Work::stages);
  nb::class_<analysis::WorkerMetrics>(module, "WorkerMetrics")
      .def_ro("pid", &analysis::WorkerMetrics::pid)
      .def_ro("work", &analysis::WorkerMetrics::work);
  nb::class_<RankMetrics>(module, "RankMetrics")
      .def_ro("rank", &RankMetrics::rank)
      .def_ro("loader", &RankMetrics::loader)
      .def_ro("num_workers", &RankMetrics::num_workers)
      .def_ro("optimizer", &RankMetrics::optimizer)
      .def_ro("steps_seen", &RankMetrics::steps_seen)
      .def_ro("steps", &RankMetrics::steps)
      .def_ro("duration_s", &RankMetrics::duration_s)
      .def_ro("batches", &RankMetrics::batches)
      .def_ro("samples", &RankMetrics::samples)
      .def_ro("largest_batch", &RankMetrics::largest_batch)
      .def_ro("wait_s", &RankMetrics::wait_s)
      .def_ro("other_loaders_wait_s", &RankMetrics::other_loaders_wait_s)
      .def_ro("digest", &RankMetrics::digest)
      .def_ro("digested_batches", &RankMetrics::digested_batches)
      .def_ro("workers", &RankMetrics::workers);
  nb::class_<Metrics>(module, "Metrics")
      .def_ro("ranks", &Metrics::ranks)
      .def_ro("step_time_s", &Metrics::step_time_s)
      .def_ro("repeated_ranks", &Metrics::repeated_ranks)
      .def_ro("dropped_events", &Metrics::dropped_events);
}

// A Run owns mappings, so it must not look copyable to nanobind.
struct OpenRun {
  explicit OpenRun(const std::filesystem::path& folder) : run(analysis::read_run(folder)) {}
  OpenRun(const OpenRun&) = delete;
  OpenRun& operator=(const OpenRun&) = delete;
  ~OpenRun() = default;

  Run run;
};

}  // namespace

void bind_analysis(nb::module_& module) {
  bind_statistics(module);
  bind_metrics(module);
  nb::class_<OpenRun>(module, "Run")
      .def(nb::init<const std::filesystem::path&>(), "folder"_a)
      .def_prop_ro("unreadable",
                   [](const OpenRun& self) {
                     std::vector<nb::str> texts;
                     texts.reserve(self.run.unreadable.size());
                     for (const std::string& text : self.run.unreadable) {
                       texts.push_back(file_system_text(text.c_str()));
                     }
                     return texts;
                   })
      .def(
          "measure",
          [](const OpenRun& self, size_t warmup, std::optional<size_t> steps) {
            return analysis::measure(self.run, {warmup, steps});
          },
          "warmup"_a, "steps"_a.none(), WithoutGil())
      .def(
          "write_trace",
          [](const OpenRun& self, const std::filesystem::path& path) {
            analysis::write_trace(self.run, path);
          },
          "path"_a, WithoutGil());
}

}  // namespace feedline::bindings
