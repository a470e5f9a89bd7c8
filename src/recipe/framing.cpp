#include "recipe/framing.h"

#include <string>

#include "base/error.h"
#include "base/text.h"

namespace feedline::recipe {
namespace {

Size padded(Size size, const image::Pad& margins) {
  return {size.width + margins.left + margins.right, size.height + margins.top + margins.bottom};
}

void add_margins(Draft& draft, const image::Pad& margins) {
  const Size size = padded(draft.size(), margins);
  if (size == draft.size()) return;
  draft.note("pad", margins.left, margins.top, margins.right, margins.bottom);
  if (margins.mode == image::PadMode::kConstant && margins.fill == image::Colour{}) {
    draft.add(image::Crop{Rect::of(size).moved(-margins.left, -margins.top)});
  } else {
    draft.add(margins);
  }
}

void add_crop(Draft& draft, int left, int top, Size size) {
  draft.note("crop", top, left, size.height, size.width);
  draft.add(image::Crop{Rect::of(size).moved(left, top)});
}

void add_crop_anywhere(Draft& draft, Size size) {
  const int top = up_to(draft.random, draft.size().height - size.height);
  const int left = up_to(draft.random, draft.size().width - size.width);
  add_crop(draft, left, top, size);
}

Size lacking(Size have, Size want) {
  return {std::max(want.width - have.width, 0), std::max(want.height - have.height, 0)};
}

auto always_of(std::optional<Size> size) {
  return [size](Outline in) { return Outline{size, in.channels}; };
}

}  // namespace

Op pad(const image::Pad& margins) {
  return {[=](Draft& draft) { add_margins(draft, margins); },
          [=](Outline outline) {
            if (outline.size) outline.size = padded(*outline.size, margins);
            return outline;
          }};
}

Op center_crop(Size size, const image::Pad& border) {
  return {[=](Draft& draft) {
            const auto [x, y] = lacking(draft.size(), size);
            add_margins(draft, {x / 2, y / 2, x - (x / 2), y - (y / 2), border.mode, border.fill});
            add_crop(draft, rounded((draft.size().width - size.width) / 2.0),
                     rounded((draft.size().height - size.height) / 2.0), size);
          },
          always_of(size)};
}

Op random_crop(Size size, const image::Pad& margins, bool pad_if_needed) {
  return {[=](Draft& draft) {
            const Size have = padded(draft.size(), margins);
            const auto [x, y] = lacking(have, size);
            if (x + y > 0 && !pad_if_needed) {
              throw BadData("RandomCrop needs " + size_text(size) + " pixels, and the image has " +
                            size_text(have) +
                            " at that step. Resize it first, or set pad_if_needed=True");
            }
            add_margins(draft, {margins.left + x, margins.top + y, margins.right + x,
                                margins.bottom + y, margins.mode, margins.fill});
            add_crop_anywhere(draft, size);
          },
          always_of(size)};
}

Op random_crop_or_pad(Size size, const image::Pad& border) {
  return {[=](Draft& draft) {
            const auto [x, y] = lacking(draft.size(), size);
            const int top = up_to(draft.random, y);
            const int left = up_to(draft.random, x);
            add_margins(draft, {left, top, x - left, y - top, border.mode, border.fill});
            add_crop_anywhere(draft, size);
          },
          always_of(size)};
}

Op random_region(Range area, Range aspect) {
  return {[=](Draft& draft) {
            const Size whole = draft.size();
            for (int attempt = 0; attempt < 10; ++attempt) {
              const double pixels = static_cast<double>(whole.area()) * area.draw(draft.random);
              const double ratio = aspect.draw_log(draft.random);
              const Size size{rounded(std::sqrt(pixels * ratio)),
                              rounded(std::sqrt(pixels / ratio))};
              if (size.area() > 0 && lacking(whole, size) == Size{}) {
                add_crop_anywhere(draft, size);
                return;
              }
            }
            const double ratio = static_cast<double>(whole.width) / whole.height;
            Size size = whole;
            if (ratio < aspect.low) size.height = rounded(whole.width / aspect.low);
            if (ratio > aspect.high) size.width = rounded(whole.height * aspect.high);
            add_crop(draft, (whole.width - size.width) / 2, (whole.height - size.height) / 2, size);
          },
          always_of(std::nullopt)};
}

Op require_size(Size size) {
  return {[=](Draft& draft) {
    if (lacking(draft.size(), size) != Size{}) throw Declined("the crop would pad a tensor");
  }};
}

Op transpose(image::Transposition method) {
  const image::Transpose step{method};
  return {[=](Draft& draft) {
            draft.note("transpose", static_cast<int>(method));
            draft.add(step);
          },
          [=](Outline outline) {
            if (outline.size && step.swaps_axes()) {
              outline.size = Size{outline.size->height, outline.size->width};
            }
            return outline;
          }};
}

}  // namespace feedline::recipe
