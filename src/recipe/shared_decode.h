#pragma once

#include <memory>
#include <span>

#include "image/render.h"

namespace feedline::recipe {

// Whether a stage needs no pixel but those that it passes on.
bool only_selects(const image::Plan::Stage& stage);

// Decodes, once, the part of `source` that covers what all `plans` read, at the least reduction
// that any of them asks for. The result stands in for `source`, which must outlive it. Null for one
// plan, which decodes less by itself. Throws Declined if the data is damaged.
std::unique_ptr<image::Source> decode_for(const image::Source& source,
                                          std::span<const image::Plan* const> plans,
                                          image::Precision precision);

}  // namespace feedline::recipe
