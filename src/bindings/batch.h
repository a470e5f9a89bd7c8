#pragma once

#include "bindings/bindings.h"
#include "loader/field.h"

namespace feedline::bindings {

// What Python sees of a value. A tensor's memory moves to the result.
nb::object to_python(loader::Value& value);

}  // namespace feedline::bindings
