#include "bindings/bindings.h"
#include "dataset/source.h"

namespace feedline::bindings {

void bind_dataset(nb::module_& module) {
  nb::class_<dataset::Source>(module, "DataSource").def("__len__", &dataset::Source::size);
}

}  // namespace feedline::bindings
