#pragma once

#include <nanobind/ndarray.h>

#include "base/pixels.h"
#include "bindings/bindings.h"

namespace feedline::bindings {

// A DLPack capsule of shape CHW over `buffer`, which returns to the pool when the last tensor lets
// go. Unlike nanobind's arrays, that needs no GIL, so any thread may do it at any time.
nb::object to_dlpack(Buffer buffer, Size size, int channels, Layout layout,
                     nb::dlpack::dtype dtype);

}  // namespace feedline::bindings
