#pragma once

#include <nanobind/ndarray.h>

#include <memory>
#include <vector>

#include "base/pixels.h"
#include "bindings/bindings.h"

namespace feedline::bindings {

// These give DLPack capsules. The memory is let go when the tensor dies, on any thread and without
// the GIL.

// Of shape (channels, height, width).
nb::object to_dlpack(Buffer buffer, Size size, int channels, Layout layout,
                     nb::dlpack::dtype dtype);
// Dense, unless there are `strides`.
nb::object to_dlpack(std::shared_ptr<uint8_t> data, std::vector<int64_t> shape,
                     nb::dlpack::dtype dtype, std::vector<int64_t> strides = {});

std::shared_ptr<uint8_t> shared(Buffer buffer);

}  // namespace feedline::bindings
