#include "video/frame_source.h"

#include <cmath>
#include <numbers>
#include <string>
#include <utility>

#include "video/colour.h"
#include "video/raster.h"

namespace feedline::video {
namespace {

using image::Transposition;
using OptionalTurn = std::optional<Transposition>;

bool swaps(OptionalTurn turn) {
  return turn && image::Transpose{*turn}.swaps_axes();
}

Rect before_turn(const Rect& upright, OptionalTurn turn, Size stored) {
  return turn ? image::Transpose{*turn}.backward(upright, Rect::of(stored)) : upright;
}

PixelView after_turn(const PixelView& stored, OptionalTurn turn) {
  return turn ? image::Transpose{*turn}.applied(stored) : stored;
}

// `multiple` is a power of two.
Rect widened(const Rect& rect, int margin, int multiple, Size within) {
  const Rect wide{(rect.left - margin) & -multiple, (rect.top - margin) & -multiple,
                  round_up(rect.right + margin, multiple),
                  round_up(rect.bottom + margin, multiple)};
  return wide.clipped(Rect::of(within));
}

Rect scaled_up(const Rect& rect, int factor) {
  return {rect.left * factor, rect.top * factor, rect.right * factor, rect.bottom * factor};
}

// Each pixel depends on its own samples alone, so the turn can wait and move nothing.
class OwnFrame final : public image::Source {
 public:
  OwnFrame(const Raster& raster, OptionalTurn turn)
      : Source(turned(raster.size, turn), 3), raster_(raster), turn_(turn) {}

  [[nodiscard]] int most_reduction() const override {
    if (raster_.format.chroma_shift_x != raster_.format.chroma_shift_y) return 1;
    return size().width % 4 == 0 && size().height % 4 == 0 ? 4 : 2;
  }

  [[nodiscard]] bool decodes_in_bands() const override { return !swaps(turn_); }

  [[nodiscard]] Pixels decode(const Rect& region, int reduction) const override {
    const Size small{raster_.size.width / reduction, raster_.size.height / reduction};
    const Rect wanted = before_turn(region, turn_, small);
    const Rect made = reduction == 1 ? widened(wanted, 0, 2, small) : wanted;
    Pixels out = own_rgb(reduced(cropped(raster_, scaled_up(made, reduction)), reduction).raster);
    out.view = after_turn(out.view.cropped(wanted.moved(-made.left, -made.top)), turn_);
    return out;
  }

 private:
  const Raster& raster_;
  OptionalTurn turn_;
};

// The ffmpeg program turns the planes if its filter can, and then calls swscale.
class ScaledFrame final : public image::Source {
 public:
  ScaledFrame(const Raster& raster, OptionalTurn turn, const Imitation& call, bool turn_first,
              Scaler& scaler)
      : Source(call.size, 3),
        raster_(raster),
        first_turn_(turn_first ? turn : std::nullopt),
        last_turn_(turn_first ? std::nullopt : turn),
        scaling_(call.scaling),
        scaler_(scaler) {}

  [[nodiscard]] Pixels decode(const Rect& region, int /*reduction*/) const override {
    // swscale's filters reach less far than this, and its patterns repeat within it.
    constexpr int kMargin = 16;
    const Size converted = turned(size(), last_turn_);
    const Rect wanted = before_turn(region, last_turn_, converted);
    if (part_.area.empty() && divisible())
      part_ = convert(widened(wanted, kMargin, kMargin, converted));
    const bool covered = wanted.clipped(part_.area) == wanted;
    if (!covered && whole_.area.empty()) whole_ = convert(Rect::of(converted));
    const Part& part = covered ? part_ : whole_;
    const PixelView view = part.pixels.view.cropped(wanted.moved(-part.area.left, -part.area.top));
    return {Buffer(), after_turn(view, last_turn_)};
  }

 private:
  struct Part {
    Rect area;
    Pixels pixels;
  };

  // Whether a crop converts as it does within the whole, which needs chroma at a whole ratio.
  [[nodiscard]] bool divisible() const {
    return own_rgb_takes(raster_) &&
           turned(turned(raster_.size, first_turn_), last_turn_) == size();
  }

  [[nodiscard]] Part convert(const Rect& area) const {
    OwnedRaster in{raster_, {}};
    if (divisible()) in.raster = cropped(raster_, before_turn(area, first_turn_, raster_.size));
    if (first_turn_) in = turned(in.raster, image::Transpose{*first_turn_});
    const Size padded{round_up(area.width(), Scaler::kRowPixels), area.height()};
    Part part{area, Pixels::allocate(padded, 3, Layout::kInterleaved)};
    part.pixels.view.width = area.width();
    scaler_.to_rgb(in.raster, scaling_, part.pixels.view);
    return part;
  }

  const Raster& raster_;
  OptionalTurn first_turn_;
  OptionalTurn last_turn_;
  Scaling scaling_;
  Scaler& scaler_;
  // The first region that was asked for, and everything if another is.
  mutable Part part_;
  mutable Part whole_;
};

}  // namespace

OptionalTurn turn_for(const std::optional<std::array<int32_t, 9>>& matrix) {
  if (!matrix) return std::nullopt;
  const double a = (*matrix)[0];
  const double b = (*matrix)[1];
  const double c = (*matrix)[3];
  const double d = (*matrix)[4];
  if (std::hypot(a, c) == 0 || std::hypot(b, d) == 0) return std::nullopt;
  const double radians = std::atan2(b / std::hypot(b, d), a / std::hypot(a, c));
  const int64_t degrees = std::llround(radians * 180 / std::numbers::pi);
  if (degrees % 90 != 0) {
    throw BadData("it is to be displayed at an angle of " + std::to_string(degrees) +
                  " degrees, and only right angles are read. Encode it again with ffmpeg");
  }
  if (degrees == 90) return c > 0 ? Transposition::kTranspose : Transposition::kRotate270;
  if (degrees == -90) return c < 0 ? Transposition::kTransverse : Transposition::kRotate90;
  if (a < 0) return d < 0 ? Transposition::kRotate180 : Transposition::kFlipLeftRight;
  return d < 0 ? OptionalTurn(Transposition::kFlipTopBottom) : std::nullopt;
}

Size turned(Size size, OptionalTurn turn) {
  return swaps(turn) ? Size{size.height, size.width} : size;
}

std::unique_ptr<image::Source> frame_source(const Raster& raster, const Description& description,
                                            const Request& request, Scaler& scaler) {
  const OptionalTurn turn = description.turn;
  const Imitation call = request.imitation.value_or(Imitation{description.size, Scaling::kBicubic});
  const bool fast = request.precision == image::Precision::kFast;
  const PixelFormat& format = raster.format;
  if (turned(raster.size, turn) == call.size &&
      (fast ? own_rgb_takes(raster) : own_rgb_is_exact(raster))) {
    return std::make_unique<OwnFrame>(raster, turn);
  }
  const bool turn_first = !request.imitation && format.planar_yuv &&
                          (!swaps(turn) || format.chroma_shift_x == format.chroma_shift_y);
  return std::make_unique<ScaledFrame>(raster, turn, call, turn_first, scaler);
}

}  // namespace feedline::video
