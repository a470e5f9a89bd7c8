#pragma once

#include <memory>

#include "image/source.h"

namespace feedline::image::webp {

bool matches(Bytes head);
Size declared_size(Bytes head);

// Gives RGB, with alpha ignored. Animations are declined.
std::unique_ptr<Source> open(Buffer encoded);

}  // namespace feedline::image::webp
