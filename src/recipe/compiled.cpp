#include "recipe/compiled.h"

#include <stdexcept>
#include <utility>

#include "base/error.h"
#include "image/open.h"
#include "recipe/orientation.h"
#include "recipe/shared_decode.h"
#include "record/recorder.h"

namespace feedline::recipe {
namespace {

class CompiledRecipe final : public ImageRecipe {
 public:
  CompiledRecipe(std::vector<View> views, const Decoding& decoding)
      : views_(std::move(views)), decoding_(decoding) {}

  [[nodiscard]] size_t views() const override { return views_.size(); }

  [[nodiscard]] size_t value_bytes(size_t view) const override {
    return views_.at(view).conversion.value_bytes;
  }

  [[nodiscard]] std::optional<Shape> fixed_shape(size_t view) const override {
    return views_.at(view).shape({std::nullopt, 3});
  }

  void make(Bytes encoded, std::span<const uint64_t> keys, const Place& place) const override {
    if (keys.size() != views_.size()) throw std::invalid_argument("each view needs one key");
    const auto source = image::open(Buffer::copy_of(encoded), decoding_.max_pixels);
    const std::optional<int> orientation = decoding_.upright ? read_orientation(encoded) : 1;
    if (!orientation) throw Declined("only Pillow can tell the orientation");
    const Size size = source->size();
    const std::vector<Drawing> drawings =
        draw(upright_rgb(size, source->channels(), *orientation), keys);

    std::vector<const image::Plan*> plans;
    for (const Drawing& drawing : drawings) {
      for (const image::Plan& plan : drawing.reads()) plans.push_back(&plan);
    }
    const auto shared = decode_for(*source, plans, decoding_.precision);
    for (size_t view = 0; view < views_.size(); ++view) {
      views_[view].render(shared ? *shared : *source, drawings[view], decoding_.precision,
                          Layout::kPlanar, place(view, drawings[view].shape()));
    }
    // Last, because an image that is declined is counted where it is then made.
    record::Span(record::Kind::kDecode)
        .set_value(record::pack_size(
            {static_cast<uint64_t>(size.width), static_cast<uint64_t>(size.height)}));
  }

 private:
  [[nodiscard]] std::vector<Drawing> draw(const image::Plan& start,
                                          std::span<const uint64_t> keys) const {
    std::vector<Drawing> drawings;
    drawings.reserve(views_.size());
    try {
      for (size_t view = 0; view < views_.size(); ++view) {
        drawings.push_back(views_[view].draw(start, keys[view]));
      }
    } catch (const BadData& error) {
      throw Declined(error.what());  // Python draws the same, and knows the sample's name.
    }
    return drawings;
  }

  std::vector<View> views_;
  Decoding decoding_;
};

}  // namespace

std::unique_ptr<ImageRecipe> compile(std::vector<View> views, const Decoding& decoding) {
  return std::make_unique<CompiledRecipe>(std::move(views), decoding);
}

}  // namespace feedline::recipe
