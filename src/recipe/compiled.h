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

// An image that has been opened and not decoded, with what each view has drawn for it.
struct DrawnImage {
  // Throws as ImageRecipe::make does.
  DrawnImage(Bytes encoded, std::span<const View> views, std::span<const uint64_t> keys,
             const Decoding& decoding);

  // As decode_for().
  [[nodiscard]] std::unique_ptr<image::Source> shared_decode(image::Precision precision) const;
  // For the profiler. Call it last, because an image that is declined is counted where it is made.
  void count() const;

  std::unique_ptr<image::Source> source;
  std::vector<Drawing> drawings;
};

std::unique_ptr<ImageRecipe> compile(std::vector<View> views, const Decoding& decoding);

}  // namespace feedline::recipe
