#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "recipe/image_recipe.h"
#include "recipe/view.h"

namespace feedline::recipe {

struct Decoding {
  image::Precision precision = image::Precision::kExact;
  // Whether to follow the EXIF orientation.
  bool upright = false;
  int64_t max_pixels = 0;
};

std::unique_ptr<ImageRecipe> compile(std::vector<View> views, const Decoding& decoding);

}  // namespace feedline::recipe
