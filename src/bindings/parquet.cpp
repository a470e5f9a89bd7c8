#include "bindings/bindings.h"

namespace feedline::bindings {

void bind_parquet(nb::module_& /*module*/) {}

}  // namespace feedline::bindings
