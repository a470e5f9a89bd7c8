#pragma once

#include <string_view>

#include "recipe/amount.h"

// Ops that change colours and move no pixel.
namespace feedline::recipe {

// By a name of kEffects. Throws std::invalid_argument for any other.
Op effect(std::string_view name, Amount amount);

// torchvision's GaussianBlur.
Op kernel_blur(Size kernel, Range sigma);

// To 1 or 3 equal channels. With 0, the image keeps the number that it has.
Op gray(int channels);

Op to_rgb();

}  // namespace feedline::recipe
