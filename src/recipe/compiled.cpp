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
    const DrawnImage drawn(encoded, views_, keys, decoding_);
    const auto shared = drawn.shared_decode(decoding_.precision);
    for (size_t view = 0; view < views_.size(); ++view) {
      const Drawing& drawing = drawn.drawings[view];
      views_[view].render(shared ? *shared : *drawn.source, drawing, decoding_.precision,
                          Layout::kPlanar, place(view, drawing.shape()));
    }
    drawn.count();
  }

 private:
  std::vector<View> views_;
  Decoding decoding_;
};

}  // namespace

DrawnImage::DrawnImage(Bytes encoded, std::span<const View> views, std::span<const uint64_t> keys,
                       const Decoding& decoding)
    : source(image::open(Buffer::copy_of(encoded), decoding.max_pixels)) {
  if (keys.size() != views.size()) throw std::invalid_argument("each view needs one key");
  const std::optional<int> orientation = decoding.upright ? read_orientation(encoded) : 1;
  if (!orientation) throw Declined("only Pillow can tell the orientation");
  const image::Plan start = upright_rgb(source->size(), source->channels(), *orientation);
  drawings.reserve(views.size());
  try {
    for (size_t view = 0; view < views.size(); ++view) {
      drawings.push_back(views[view].draw(start, keys[view]));
    }
  } catch (const BadData& error) {
    throw Declined(error.what());  // Python draws the same, and knows the sample's name.
  }
}

std::unique_ptr<image::Source> DrawnImage::shared_decode(image::Precision precision) const {
  std::vector<const image::Plan*> plans;
  for (const Drawing& drawing : drawings) {
    for (const image::Plan& plan : drawing.reads()) plans.push_back(&plan);
  }
  return decode_for(*source, plans, precision);
}

void DrawnImage::count() const {
  const Size size = source->size();
  record::Span(record::Kind::kDecode)
      .set_value(record::pack_size(
          {static_cast<uint64_t>(size.width), static_cast<uint64_t>(size.height)}));
}

std::unique_ptr<ImageRecipe> compile(std::vector<View> views, const Decoding& decoding) {
  return std::make_unique<CompiledRecipe>(std::move(views), decoding);
}

}  // namespace feedline::recipe
