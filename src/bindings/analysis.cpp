#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "analysis/contents.h"
#include "analysis/metrics.h"
#include "analysis/trace.h"
#include "bindings/bindings.h"

namespace feedline::bindings {
namespace {

using namespace analysis;
using nb::literals::operator""_a;

// The texts of a log are bytes: the names of files, or whatever damage has made of them.
void bind_work(nb::module_& module) {
  nb::class_<Stage>(module, "Stage")
      .def_ro("self_s", &Stage::self_s)
      .def_ro("amount", &Stage::amount);
  nb::class_<SlowSample>(module, "SlowSample")
      .def_ro("duration_s", &SlowSample::duration_s)
      .def_ro("pid", &SlowSample::pid)
      .def_prop_ro("name",
                   [](const SlowSample& self) { return file_system_text(self.name.c_str()); });
  nb::class_<Work>(module, "Work")
      .def_ro("batch_s", &Work::batch_s)
      .def_ro("sample_s", &Work::sample_s)
      .def_ro("first_sample_s", &Work::first_sample_s)
      .def_ro("idle_s", &Work::idle_s)
      .def_ro("cpu_s", &Work::cpu_s)
      .def_ro("stages", &Work::stages)
      .def_ro("facts", &Work::facts)
      .def_ro("slowest", &Work::slowest)
      .def_ro("busy_s_by_period", &Work::busy_s_by_period)
      .def_ro("read_bytes_by_period", &Work::read_bytes_by_period)
      .def(nb::init<>())
      .def("merge", &Work::merge, "other"_a)
      .def("lines",
           [](const Work& self) {
             std::vector<std::pair<std::pair<std::string, nb::str>, double>> lines;
             lines.reserve(self.lines.size());
             for (const auto& [line, time_s] : self.lines)
               lines.push_back({{line.first, file_system_text(line.second.c_str())}, time_s});
             return lines;
           })
      .def(
          "notes",
          [](const Work& self, const std::string& topic) {
            nb::typed<nb::dict, nb::str, int> counts{nb::dict()};
            if (const auto texts = self.notes.find(topic); texts != self.notes.end()) {
              for (const auto& [text, times] : texts->second)
                counts[file_system_text(text.c_str())] = times;
            }
            return counts;
          },
          "topic"_a);
}

void bind_loaders(nb::module_& module) {
  nb::enum_<Role>(module, "Role")
      .value("TRAINING", Role::kTraining)
      .value("EVALUATION", Role::kEvaluation)
      .value("OTHER", Role::kOther);
  nb::class_<Deliveries>(module, "Deliveries")
      .def_ro("num_workers", &Deliveries::num_workers)
      .def_ro("samples", &Deliveries::samples)
      .def_ro("wait_s", &Deliveries::wait_s)
      .def_ro("samples_by_period", &Deliveries::samples_by_period)
      .def_ro("first_batch_ns", &Deliveries::first_batch_ns)
      .def_ro("epoch_stall_s", &Deliveries::epoch_stall_s);
  nb::class_<Queue>(module, "Queue")
      .def_ro("depth", &Queue::depth)
      .def_ro("depth_by_period", &Queue::depth_by_period)
      .def_ro("stuck_batches", &Queue::stuck_batches)
      .def_ro("stuck_wait_s", &Queue::stuck_wait_s)
      .def_ro("hand_over_s", &Queue::hand_over_s);
  nb::class_<Pool>(module, "Pool")
      .def_ro("threads", &Pool::threads)
      .def_ro("work_s", &Pool::work_s)
      .def_ro("cpu_s", &Pool::cpu_s)
      .def_ro("busy_s", &Pool::busy_s)
      .def_ro("held_up_s", &Pool::held_up_s);
  nb::class_<Crew>(module, "Crew")
      .def_ro("pools", &Crew::pools)
      .def_ro("starved_s", &Crew::starved_s);
  nb::class_<WorkerMetrics>(module, "WorkerMetrics")
      .def_ro("number", &WorkerMetrics::number)
      .def_ro("pids", &WorkerMetrics::pids)
      .def_ro("work", &WorkerMetrics::work);
  nb::class_<LoaderMetrics>(module, "LoaderMetrics")
      .def_ro("name", &LoaderMetrics::name)
      .def_ro("role", &LoaderMetrics::role)
      .def_ro("deliveries", &LoaderMetrics::deliveries)
      .def_ro("queue", &LoaderMetrics::queue)
      .def_ro("workers", &LoaderMetrics::workers)
      .def_ro("crew", &LoaderMetrics::crew);
}

void bind_ranks(nb::module_& module) {
  nb::class_<Waiting>(module, "Waiting")
      .def_ro("total_s", &Waiting::total_s)
      .def_ro("other_loaders_s", &Waiting::other_loaders_s)
      .def_ro("by_period_s", &Waiting::by_period_s);
  nb::class_<DigestChain>(module, "DigestChain")
      .def_ro("digest", &DigestChain::digest)
      .def_ro("batches", &DigestChain::batches);
  nb::class_<Parts>(module, "Parts")
      .def_ro("host_s", &Parts::host_s)
      .def_ro("device_s", &Parts::device_s)
      .def_ro("collectives_s", &Parts::collectives_s)
      .def_ro("backward_passes", &Parts::backward_passes);
  nb::class_<RankMetrics>(module, "RankMetrics")
      .def_ro("rank", &RankMetrics::rank)
      .def_ro("world_size", &RankMetrics::world_size)
      .def_ro("node", &RankMetrics::node)
      .def_ro("pid", &RankMetrics::pid)
      .def_ro("started_ns", &RankMetrics::started_ns)
      .def_ro("optimizer", &RankMetrics::optimizer)
      .def_ro("steps_seen", &RankMetrics::steps_seen)
      .def_ro("steps", &RankMetrics::steps)
      .def_ro("edges_ns", &RankMetrics::edges_ns)
      .def_ro("step_time_s", &RankMetrics::step_time_s)
      .def_ro("longest_step_by_period_s", &RankMetrics::longest_step_by_period_s)
      .def_ro("waiting", &RankMetrics::waiting)
      .def_ro("digests", &RankMetrics::digests)
      .def_ro("parts", &RankMetrics::parts)
      .def_ro("start", &RankMetrics::start)
      .def_ro("loaders", &RankMetrics::loaders);
}

void bind_job(nb::module_& module) {
  nb::class_<Overlap>(module, "Overlap")
      .def_ro("repeated", &Overlap::repeated)
      .def_ro("epochs", &Overlap::epochs)
      .def_ro("covered", &Overlap::covered);
  nb::class_<Restart>(module, "Restart")
      .def_ro("at_s", &Restart::at_s)
      .def_ro("downtime_s", &Restart::downtime_s)
      .def_ro("overlap", &Restart::overlap);
  nb::class_<Death>(module, "Death")
      .def_ro("at_s", &Death::at_s)
      .def_ro("pid", &Death::pid)
      .def_ro("status", &Death::status)
      .def_ro("rank", &Death::rank)
      .def_ro("worker", &Death::worker)
      .def_ro("loader", &Death::loader);
  nb::class_<Metrics>(module, "Metrics")
      .def_ro("ranks", &Metrics::ranks)
      .def_ro("step_time_s", &Metrics::step_time_s)
      .def_ro("sharding", &Metrics::sharding)
      .def_ro("attempt", &Metrics::attempt)
      .def_ro("repeated_ranks", &Metrics::repeated_ranks)
      .def_ro("restarts", &Metrics::restarts)
      .def_ro("deaths", &Metrics::deaths)
      .def_ro("dropped_events", &Metrics::dropped_events);
  nb::class_<Node>(module, "Node")
      .def_ro("started_ns", &Node::started_ns)
      .def_ro("samples_ended_ns", &Node::samples_ended_ns)
      .def_ro("batches_ended_ns", &Node::batches_ended_ns)
      .def_ro("skew_ns", &Node::skew_ns)
      .def_ro("skew_spread_ns", &Node::skew_spread_ns);
  nb::class_<TraceCuts>(module, "TraceCuts")
      .def_ro("samples_s", &TraceCuts::samples_s)
      .def_ro("batches_s", &TraceCuts::batches_s);
}

// A Run owns mappings, so it must not look copyable to nanobind.
struct OpenRun {
  explicit OpenRun(const std::vector<std::filesystem::path>& folders) : run(read_run(folders)) {}
  OpenRun(const OpenRun&) = delete;
  OpenRun& operator=(const OpenRun&) = delete;
  ~OpenRun() = default;

  Run run;
};

}  // namespace

void bind_analysis(nb::module_& module) {
  bind_work(module);
  bind_loaders(module);
  bind_sharding(module);
  bind_ranks(module);
  bind_job(module);
  nb::class_<OpenRun>(module, "Run")
      .def(nb::init<const std::vector<std::filesystem::path>&>(), "folders"_a)
      .def_prop_ro("nodes", [](const OpenRun& self) { return self.run.nodes; })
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
          [](const OpenRun& self, size_t warmup, std::optional<size_t> steps,
             std::optional<std::string> loader, std::optional<size_t> batches_per_step) {
            return measure(self.run, {warmup, steps, std::move(loader), batches_per_step});
          },
          "warmup"_a, "steps"_a.none(), "loader"_a = nb::none(), "batches_per_step"_a = nb::none(),
          WithoutGil())
      .def(
          "contents",
          [](const OpenRun& self, size_t warmup, std::optional<size_t> steps,
             std::optional<std::string> loader, std::optional<size_t> batches_per_step) {
            return read_contents(self.run, {warmup, steps, std::move(loader), batches_per_step});
          },
          "warmup"_a, "steps"_a.none(), "loader"_a.none(), "batches_per_step"_a.none(),
          WithoutGil())
      .def(
          "write_trace",
          [](const OpenRun& self, const std::vector<std::string>& hosts,
             const std::filesystem::path& path) { return write_trace(self.run, hosts, path); },
          "hosts"_a, "path"_a, WithoutGil());
}

}  // namespace feedline::bindings
