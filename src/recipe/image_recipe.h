#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <optional>
#include <span>
#include <vector>

#include "base/buffer.h"

namespace feedline::recipe {

// A dense tensor's: channels, height and width, behind the number of tiles if there are tiles.
using Shape = std::vector<int64_t>;

inline size_t tensor_bytes(const Shape& shape, size_t value_bytes) {
  return std::accumulate(shape.begin(), shape.end(), value_bytes, std::multiplies{});
}

// Turns an encoded image into tensors: one for each view, all from one decode. Immutable.
class ImageRecipe {
 public:
  // Gives the memory for one view, aligned for its values.
  using Place = std::function<void*(size_t view, const Shape& shape)>;

  ImageRecipe() = default;
  ImageRecipe(const ImageRecipe&) = delete;
  ImageRecipe& operator=(const ImageRecipe&) = delete;
  virtual ~ImageRecipe() = default;

  [[nodiscard]] virtual size_t views() const = 0;
  [[nodiscard]] virtual size_t value_bytes(size_t view) const = 0;
  // Set if every image gives this shape.
  [[nodiscard]] virtual std::optional<Shape> fixed_shape(size_t view) const = 0;

  // A view's random choices follow from its key alone. Nothing is written past a view's last value.
  // Throws Declined or TooLarge where Python has to make the image, or to say what is wrong.
  virtual void make(Bytes encoded, std::span<const uint64_t> keys, const Place& place) const = 0;
};

}  // namespace feedline::recipe
