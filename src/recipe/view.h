#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "image/render.h"
#include "recipe/erasing.h"
#include "recipe/image_recipe.h"
#include "recipe/tiling.h"

namespace feedline::recipe {

// What 8-bit samples become: see kernels::ValueTable. With neither table they stay as they are, and
// with just one, an image of the other kind is declined.
struct Conversion {
  size_t value_bytes = 1;
  std::vector<uint8_t> gray;
  std::vector<uint8_t> rgb;
  // Empty, or for each channel of `rgb` one that gives its values.
  std::vector<kernels::Formula> formulas;
  // The samples stay as they are, for a device to look up. `value_bytes` is then 1.
  bool postponed = false;
};

// All that was drawn for one view of one image.
struct Drawing {
  // Up to the tiling, if there is one.
  image::Plan plan;
  std::vector<image::Plan> tiles;
  // Whether the tiles start from the result of `plan`, and not from the source.
  bool staged = false;
  // For each erasing.
  std::vector<std::vector<Erasing::Patch>> patches;

  // The plans that are run on the source.
  [[nodiscard]] std::span<const image::Plan> reads() const;
  [[nodiscard]] Shape shape() const;
};

// A run of native steps, in the order of the fields. Immutable.
struct View {
  // Each op and each erasing draws from its own stream of the key, numbered from this. So one
  // step's draws do not depend on how many numbers another took.
  uint64_t first_stream = 0;
  std::vector<Op> ops;
  std::optional<Tiling> tiling;
  Conversion conversion;
  // Empty if there is a tiling.
  std::vector<Erasing> erasings;

  // The same draws, with the conversion postponed. There must be no erasings, which work on values.
  [[nodiscard]] View unconverted() const;
  // Whether a Remainder of its plan gives its result.
  [[nodiscard]] bool is_deferrable() const {
    return conversion.postponed && !tiling && erasings.empty();
  }

  // Empty if the shape depends on a draw, or on what `in` leaves open.
  [[nodiscard]] std::optional<Shape> shape(Outline in) const;

  // Throws as Op::draw does.
  [[nodiscard]] Drawing draw(const image::Plan& start, uint64_t key,
                             std::vector<Choice>* choices = nullptr) const;

  // `drawing` must be this view's. Throws Declined if the source's data is damaged.
  void render(const image::Source& source, const Drawing& drawing, image::Precision precision,
              Layout layout, void* out) const;
};

// View::render for any number of sources, with what they share worked out once.
class ViewRenderer {
 public:
  // `view` and `drawing` must outlive it. `most_reduction` is the sources'.
  ViewRenderer(const View& view, const Drawing& drawing, image::Precision precision,
               int most_reduction);

  void render(const image::Source& source, Layout layout, void* out) const;

 private:
  const View* view_;
  const Drawing* drawing_;
  // Empty if there are tiles, and they start from the source.
  std::optional<image::Renderer> whole_;
  std::vector<image::Renderer> tiles_;
};

}  // namespace feedline::recipe
