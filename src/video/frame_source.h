#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>

#include "image/source.h"
#include "image/steps.h"
#include "video/backend.h"

namespace feedline::video {

// What a display matrix asks for. Throws BadData for an angle that is not a right one.
std::optional<image::Transposition> turn_for(const std::optional<std::array<int32_t, 9>>& matrix);

// The size after a turn, and equally the size before it.
Size turned(Size size, std::optional<image::Transposition> turn);

// A decoded frame as upright RGB, at the size of the description or of the request's imitation. For
// one thread. It borrows `raster` and `scaler`.
std::unique_ptr<image::Source> frame_source(const Raster& raster, const Description& description,
                                            const Request& request, Scaler& scaler);

}  // namespace feedline::video
