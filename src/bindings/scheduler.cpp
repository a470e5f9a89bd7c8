#include "bindings/bindings.h"

namespace feedline::bindings {

void bind_scheduler(nb::module_& /*module*/) {}

}  // namespace feedline::bindings
