#pragma once

#include "bindings/bindings.h"

namespace feedline::bindings {

// The part of bind_recipe() that lets Python put a view together.
void bind_recipe_ops(nb::module_& module);

}  // namespace feedline::bindings
