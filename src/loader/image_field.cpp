#include <functional>
#include <stdexcept>
#include <utility>

#include "base/error.h"
#include "base/random.h"
#include "loader/field.h"

namespace feedline::loader {
namespace {

using dataset::Cell;

Value still_encoded(Cell cell) {
  Value value;
  value.type = cell.type == Cell::Type::kList ? Value::Type::kList : Value::Type::kBytes;
  value.bytes = std::move(cell.bytes);
  value.origin = std::move(cell.origin);
  for (Cell& item : cell.items) value.items.push_back(still_encoded(std::move(item)));
  return value;
}

class ImageField final : public Field {
 public:
  ImageField(std::shared_ptr<const recipe::ImageRecipe> recipe, size_t views, bool placed)
      : recipe_(std::move(recipe)), placed_bytes_(views) {
    if (views == 0 || (recipe_ && recipe_->views() != views)) {
      throw std::invalid_argument("the recipe has another number of views");
    }
    for (size_t view = 0; recipe_ && placed && view < views; ++view) {
      if (const auto shape = recipe_->fixed_shape(view)) placed_bytes_[view] = bytes(view, *shape);
    }
  }

  [[nodiscard]] size_t outputs() const override { return placed_bytes_.size(); }
  [[nodiscard]] std::optional<recipe::Shape> placed_shape(size_t output) const override {
    return placed_bytes_.at(output) == 0 ? std::nullopt : recipe_->fixed_shape(output);
  }
  [[nodiscard]] size_t placed_bytes(size_t output) const override { return placed_bytes_[output]; }

  [[nodiscard]] bool make(std::span<Cell> cells, const Outputs& out) const override {
    Cell& cell = cells[0];
    if (recipe_ && made_natively(cell, out)) return true;
    for (Value& value : out.values) value = {};
    out.values[0] = still_encoded(std::move(cell));
    return false;
  }

 private:
  [[nodiscard]] size_t bytes(size_t view, const recipe::Shape& shape) const {
    return recipe::tensor_bytes(shape, recipe_->value_bytes(view));
  }

  void* allocate(Value& value, size_t view, const recipe::Shape& shape) const {
    value.type = Value::Type::kTensor;
    value.shape = shape;
    value.bytes = Buffer(bytes(view, shape));
    return value.bytes.data();
  }

  [[nodiscard]] bool made_natively(const Cell& cell, const Outputs& out) const {
    try {
      cell.type == Cell::Type::kList ? make_several(cell, out) : make_one(cell, out);
      return true;
    } catch (const Declined&) {
      return false;
    } catch (const TooLarge&) {
      return false;
    }
  }

  void make_one(const Cell& cell, const Outputs& out) const {
    recipe_->make(cell.bytes.bytes(), out.keys, [&](size_t view, const recipe::Shape& shape) {
      if (placed_bytes_[view] == 0) return allocate(out.values[view], view, shape);
      if (bytes(view, shape) != placed_bytes_[view]) throw Declined("not the promised shape");
      out.values[view].type = Value::Type::kPlaced;
      return static_cast<void*>(out.place(view));
    });
  }

  void make_several(const Cell& cell, const Outputs& out) const {
    for (Value& value : out.values) {
      value.type = Value::Type::kList;
      value.items.resize(cell.items.size());
    }
    std::vector<uint64_t> keys(outputs());
    for (size_t item = 0; item < cell.items.size(); ++item) {
      for (size_t view = 0; view < keys.size(); ++view) keys[view] = item_key(out.keys[view], item);
      recipe_->make(cell.items[item].bytes.bytes(), keys,
                    [&](size_t view, const recipe::Shape& shape) {
                      return allocate(out.values[view].items[item], view, shape);
                    });
    }
  }

  std::shared_ptr<const recipe::ImageRecipe> recipe_;
  std::vector<size_t> placed_bytes_;
};

}  // namespace

std::shared_ptr<Field> image_field(std::shared_ptr<const recipe::ImageRecipe> recipe, size_t views,
                                   bool placed) {
  return std::make_shared<ImageField>(std::move(recipe), views, placed);
}

uint64_t item_key(uint64_t key, size_t item) {
  return derive(key, item);
}

}  // namespace feedline::loader
