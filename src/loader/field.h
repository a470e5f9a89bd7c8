#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dataset/source.h"
#include "loader/deferred.h"
#include "loader/video_input.h"
#include "recipe/image_recipe.h"

namespace feedline::loader {

// One output of one sample.
struct Value {
  enum class Type : uint8_t {
    kNull,
    kBoolean,
    kInteger,
    kReal,
    kText,    // UTF-8.
    kJson,    // An array or an object.
    kBytes,   // With their `origin`.
    kTensor,  // Of `shape`.
    kPlaced,  // Written straight into the batch.
    kList,
    kVideo,     // For Python to open.
    kDeferred,  // For a device to finish, with `shape`.
  };

  Type type = Type::kNull;
  int64_t integer = 0;
  double real = 0;
  Buffer bytes;
  std::string origin;
  recipe::Shape shape;
  std::vector<Value> items;
  std::shared_ptr<VideoInput> video;
  std::shared_ptr<Deferred> deferred;

  [[nodiscard]] size_t held_bytes() const {
    size_t total = bytes.size() + (video ? video->cell.held_bytes() : 0);
    if (deferred) total += std::max(deferred->arena_bytes, Arena::kLeastSampleBytes);
    for (const Value& item : items) total += item.held_bytes();
    return total;
  }
};

// Where a field puts a sample's outputs. Both spans have an entry for each.
struct Outputs {
  std::span<Value> values;
  std::span<const uint64_t> keys;  // Of the random draws.
  // The sample's part of the batch, for an output that has placed_bytes().
  std::function<uint8_t*(size_t output)> place;
  // Set once the outputs are no longer wanted.
  std::shared_ptr<const std::atomic<bool>> stop;
  // Room in the arena that the batch has for an output.
  std::function<Room(size_t output, size_t bytes)> reserve;
};

// Makes one or more outputs from one or more columns. Immutable.
class Field {
 public:
  Field() = default;
  Field(const Field&) = delete;
  Field& operator=(const Field&) = delete;
  virtual ~Field() = default;

  [[nodiscard]] virtual size_t columns() const { return 1; }
  [[nodiscard]] virtual size_t outputs() const { return 1; }
  // Of an output that is written straight into the batch. Any other has none, and zero bytes.
  [[nodiscard]] virtual std::optional<recipe::Shape> placed_shape(size_t /*output*/) const {
    return std::nullopt;
  }
  [[nodiscard]] virtual size_t placed_bytes(size_t /*output*/) const { return 0; }
  // False leaves the rest to Python, with its input as the first value. Throws BadData.
  [[nodiscard]] virtual bool make(std::span<dataset::Cell> cells, const Outputs& out) const = 0;
};

// With no recipe, Python gets every image. With `placed` false, no output goes into the batch.
std::shared_ptr<Field> image_field(std::shared_ptr<const recipe::ImageRecipe> recipe, size_t views,
                                   bool placed);
// Under `in_python`, Python gets every value that these make.
std::shared_ptr<Field> text_field(bool in_python);
std::shared_ptr<Field> value_field(bool in_python);

// The key for one of several images in a cell, or clips of a video.
uint64_t item_key(uint64_t key, size_t item);

}  // namespace feedline::loader
