#pragma once

#include <cstddef>
#include <optional>

#include "base/buffer.h"

namespace feedline::record {

// The source line of the instruction at `offset` bytes, from a code object's co_linetable. Empty if
// it has none. Any bytes are safe, since they are read from a running interpreter.
std::optional<int> line_at(Bytes table, int first_line, size_t offset, int python_minor);

}  // namespace feedline::record
