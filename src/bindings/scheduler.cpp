#include "loader/scheduler.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings/batch.h"
#include "loader/profile.h"

namespace feedline::bindings {
namespace {

using loader::Scheduler;
using loader::Task;
using nb::literals::operator""_a;
using std::chrono_literals::operator""ms;

void bind_fields(nb::module_& module) {
  nb::class_<loader::Field>(module, "Field")
      .def("placed_shape", &loader::Field::placed_shape, "output"_a);
  module.def("image_field", loader::image_field, "recipe"_a.none(), "views"_a, "placed"_a);
  module.def("text_field", loader::text_field, "in_python"_a);
  module.def("value_field", loader::value_field, "in_python"_a);
  module.def("item_key", loader::item_key, "key"_a, "item"_a);
  nb::class_<dataset::Column>(module, "Column")
      .def(nb::init<std::string, bool, bool, bool>(), "name"_a, "media"_a = false,
           "video"_a = false, "seconds"_a = false);
  nb::class_<loader::BoundField>(module, "BoundField")
      .def(nb::init<std::vector<dataset::Column>, std::shared_ptr<const loader::Field>,
                    std::vector<uint64_t>>(),
           "columns"_a, "field"_a, "tags"_a);
  nb::class_<loader::Stages>(module, "Stages")
      .def(nb::init<std::shared_ptr<const order::Schedule>,
                    std::vector<std::shared_ptr<const dataset::Source>>,
                    std::vector<loader::BoundField>>(),
           "schedule"_a, "sources"_a, "fields"_a);
}

void bind_profile(nb::module_& module) {
  nb::class_<loader::Profile>(module, "LoaderProfile")
      .def(nb::init<record::Name, size_t, size_t, bool>(), "loader"_a, "reading"_a, "making"_a,
           "repeats"_a)
      .def("work_for", &loader::Profile::work_for, "loader"_a)
      .def(
          "deliver",
          [](loader::Profile& profile, const loader::Batch& batch, nb::handle name) {
            const auto naming = [&](order::SampleId sample) {
              return nb::cast<uint64_t>(name(sample.part, sample.index));
            };
            std::vector<nb::str> files;
            for (const std::string& file : profile.deliver(batch, naming)) {
              files.push_back(file_system_text(file.c_str()));
            }
            return files;
          },
          "batch"_a, "name"_a);
}

// Null once the scheduler is closed. Signal handlers run while it waits.
std::shared_ptr<loader::Batch> next_batch(Scheduler& scheduler) {
  // Giving the GIL up may cost a switch interval, so a batch that is ready is taken with it held.
  std::shared_ptr<loader::Batch> batch = scheduler.next(0ms);
  while (!batch && !scheduler.closed()) {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    const Unlocked unlocked;
    batch = scheduler.next(50ms);
  }
  return batch;
}

std::optional<Task> next_python_task(Scheduler& scheduler) {
  std::optional<Task> task = scheduler.python_task(0ms);
  if (task) return task;
  const Unlocked unlocked;
  while (!task && !scheduler.closed()) task = scheduler.python_task(60'000ms);
  return task;
}

// For each field that is left to Python: its number, its input, and the keys of its outputs.
nb::list take_inputs(const Scheduler& scheduler, const Task& task) {
  const loader::Stages& stages = scheduler.stages();
  loader::Slot& slot = task.batch->slots.at(task.slot);
  nb::list inputs;
  for (const size_t field : slot.for_python) {
    loader::Value value = std::exchange(slot.values[stages.first_output(field)], {});
    inputs.append(nb::make_tuple(field, to_python(value), stages.keys(slot, field)));
  }
  return inputs;
}

}  // namespace

void bind_scheduler(nb::module_& module) {
  bind_fields(module);
  bind_profile(module);
  nb::class_<loader::Limits>(module, "Limits")
      .def(nb::init<size_t, size_t, size_t, size_t, uint32_t, bool>(), "prefetch_bytes"_a,
           "least_batches"_a, "prefetch_samples"_a, "in_flight"_a, "substitutes"_a,
           "always_assemble"_a)
      .def_ro("prefetch_bytes", &loader::Limits::prefetch_bytes);
  nb::class_<Task>(module, "Task")
      .def_ro("batch", &Task::batch)
      .def_prop_ro("attempt",
                   [](const Task& task) { return task.batch->slots.at(task.slot).failures.size(); })
      .def_prop_ro("slot", [](const Task& task) {
        return task.slot == Task::kWholeBatch ? std::nullopt : std::optional(task.slot);
      });
  nb::class_<Scheduler>(module, "Scheduler")
      .def(
          "__init__",
          [](Scheduler* self, const std::shared_ptr<const loader::Stages>& stages, uint64_t epoch,
             uint64_t row, const loader::Limits& limits, size_t reading, size_t making,
             const std::shared_ptr<loader::Profile>& profile) {
            const Unlocked unlocked;
            new (self) Scheduler(stages, {epoch, row}, limits, {reading, making}, profile);
          },
          "stages"_a, "epoch"_a, "row"_a, "limits"_a, "reading"_a, "making"_a,
          "profile"_a = nb::none())
      .def("next", next_batch, nb::sig("def next(self) -> Batch | None"))
      .def("python_task", next_python_task)
      .def("take_inputs", take_inputs, "task"_a,
           nb::sig("def take_inputs(self, task: Task) -> list[tuple[int, object, list[int]]]"))
      .def("done", &Scheduler::done_in_python, "task"_a, "bytes"_a)
      .def(
          "fail",
          [](Scheduler& scheduler, const Task& task, loader::Failure::Kind kind) {
            scheduler.failed_in_python(task, {kind, task.batch->slots.at(task.slot).sample, ""});
          },
          "task"_a, "kind"_a)
      .def_prop_ro("ready_batches", [](const Scheduler& s) { return s.backlog().ready_batches; })
      .def_prop_ro("at_epoch_end", [](const Scheduler& s) { return s.backlog().at_epoch_end; })
      .def("close", &Scheduler::close, WithoutGil());
}

}  // namespace feedline::bindings
