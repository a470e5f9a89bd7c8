#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "base/digest.h"
#include "base/error.h"
#include "bindings/bindings.h"
#include "kernels/targets.h"
#include "store/store.h"
#include "video/video.h"

namespace feedline::bindings {
namespace {

using nb::literals::operator""_a;

template <typename Thrown>
void bind_error(nb::module_& module, const char* name, PyObject* base = nullptr) {
  const std::string full_name = std::string("feedline._core.") + name;
  PyObject* const type = PyErr_NewException(full_name.c_str(), base, nullptr);
  module.attr(name) = nb::handle(type);
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void* python_type) {
        try {
          std::rethrow_exception(thrown);
        } catch (const Thrown& error) {
          PyErr_SetObject(static_cast<PyObject*>(python_type),
                          file_system_text(error.what()).ptr());
        }
      },
      type);
}

void bind_base(nb::module_& module) {
  bind_error<StorageError>(module, "StorageError");
  bind_error<store::Refused>(module, "Refused", module.attr("StorageError").ptr());
  bind_error<BadData>(module, "BadData");
  bind_error<Declined>(module, "Declined");
  bind_error<TooLarge>(module, "TooLarge");
  bind_error<Unavailable>(module, "Unavailable");
  bind_error<video::Revised>(module, "Revised");
  module.def(
      "digest",
      [](nb::handle data, uint64_t seed) {
        const BorrowedBytes borrowed(data);
        const Unlocked unlocked;
        return digest(borrowed.bytes(), seed);
      },
      "data"_a, "seed"_a = 0);
  module.def("system_allocations", system_allocations);
  module.def("targets", kernels::targets);
  module.def("use_target", kernels::use_target, "name"_a);
}

}  // namespace
}  // namespace feedline::bindings

NB_MODULE(_core, module) {
  // Users' globals keep images alive to the end. That is no leak, and their output must stay clean.
  nanobind::set_leak_warnings(false);
  feedline::bindings::bind_base(module);
  feedline::bindings::bind_plan(module);
  feedline::bindings::bind_image(module);
  feedline::bindings::bind_float_resample(module);
  feedline::bindings::bind_record(module);
  feedline::bindings::bind_timed(module);
  feedline::bindings::bind_lines(module);
  feedline::bindings::bind_statistics(module);
  feedline::bindings::bind_contents(module);
  feedline::bindings::bind_analysis(module);
  feedline::bindings::bind_resources(module);
  feedline::bindings::bind_accounts(module);
  feedline::bindings::bind_store(module);
  feedline::bindings::bind_dataset(module);
  feedline::bindings::bind_shards(module);
  feedline::bindings::bind_parquet(module);
  feedline::bindings::bind_recipe(module);
  feedline::bindings::bind_video(module);
  feedline::bindings::bind_sampling(module);
  feedline::bindings::bind_order(module);
  feedline::bindings::bind_batch(module);
  feedline::bindings::bind_scheduler(module);
  feedline::bindings::bind_video_field(module);
  feedline::bindings::bind_device(module);
  feedline::bindings::bind_scan(module);
  feedline::bindings::bind_pack(module);
}
