#pragma once

#include <cstdint>
#include <functional>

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

// A plan with its weights and maps worked out, for any number of sources. Immutable.
class Renderer {
 public:
  // `most_reduction` is the sources'.
  Renderer(const Plan& plan, Precision precision, int most_reduction);

  // As image::render.
  void render(const Source& source, const Destination& out) const;

 private:
  std::function<void(const Source&, const Destination&)> run_;
};

// Decodes what `plan` keeps of `source`, and writes the plan's result. Thread-safe. Throws
// Declined, before writing anything, if the source's data is damaged.
void render(const Source& source, const Plan& plan, Precision precision, const Destination& out);

}  // namespace feedline::image
