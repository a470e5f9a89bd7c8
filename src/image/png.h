#pragma once

#include <memory>

#include "image/source.h"

namespace feedline::image::png {

bool matches(Bytes head);
Size declared_size(Bytes head);

// Gives what Pillow's convert("RGB") gives: alpha and gamma are ignored, and a 16-bit sample keeps
// its upper byte. 16-bit gray does too, where Pillow would clip it. Animations are declined.
std::unique_ptr<Source> open(Buffer encoded);

}  // namespace feedline::image::png
