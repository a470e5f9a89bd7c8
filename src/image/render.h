#pragma once

#include <cstdint>

#include "image/plan.h"
#include "image/source.h"
#include "kernels/store.h"

namespace feedline::image {

enum class Precision : uint8_t { kExact, kFast };

// Where and how a result is written: see kernels::store.
struct Destination {
  void* data = nullptr;
  Layout layout = Layout::kPlanar;
  kernels::ValueTable table;
};

// Decodes what `plan` keeps of `source`, and writes the plan's result. Thread-safe. Throws
// Declined, before writing anything, if the source's data is damaged.
void render(const Source& source, const Plan& plan, Precision precision, const Destination& out);

}  // namespace feedline::image
