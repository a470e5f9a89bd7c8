#include "kernels/rows.h"

#include <algorithm>
#include <cstring>
#include <span>

#include "base/geometry.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/rows.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace feedline::kernels::rows::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Ints = hn::CappedTag<int32_t, 16>;
using Floats = hn::Rebind<float, Ints>;
using Doubles = hn::CappedTag<double, 8>;
using FewInts = hn::Rebind<int32_t, Doubles>;
constexpr int kWordLanes = hn::MaxLanes(Ints());
constexpr int kDoubleLanes = hn::MaxLanes(Doubles());

template <typename D>
HWY_INLINE hn::Vec<D> load_samples(D d, const uint8_t* in) {
  return hn::PromoteTo(d, hn::LoadU(hn::Rebind<uint8_t, D>(), in));
}

HWY_INLINE hn::Vec<Floats> load_floats(const uint8_t* in) {
  return hn::ConvertTo(Floats(), load_samples(Ints(), in));
}

// Saturates values of up to 15 bits.
template <typename D>
HWY_INLINE void store_samples(hn::Vec<D> values, D /*d*/, uint8_t* out) {
  const hn::Rebind<uint8_t, D> bytes;
  hn::StoreU(hn::DemoteTo(bytes, values), bytes, out);
}

template <typename D>
using LaneArray = std::array<int32_t, hn::MaxLanes(D())>;

template <typename D>
HWY_INLINE LaneArray<D> lanes_of(D d, hn::Vec<D> values) {
  LaneArray<D> lanes;
  hn::StoreU(values, d, lanes.data());
  return lanes;
}

// The four bytes from each offset on, the first in the lowest bits. On many processors the gather
// instruction is slower than this.
template <typename D>
HWY_INLINE hn::Vec<D> gather_words(D d, const uint8_t* base, const LaneArray<D>& offsets) {
  LaneArray<D> words;
  for (size_t i = 0; i < words.size(); ++i) std::memcpy(&words[i], base + offsets[i], 4);
  return hn::LoadU(d, words.data());
}

HWY_INLINE hn::Vec<Ints> quotient(hn::Vec<Floats> dividend, hn::Vec<Floats> divisor) {
  return hn::ConvertTo(Ints(), hn::Div(dividend, divisor));
}

// What is taken from a value for a saturation of `part` / `whole`. Exact, since the product has 24
// bits at most and the quotient is never near a tie.
HWY_INLINE hn::Vec<Ints> dimmed(hn::Vec<Ints> value, hn::Vec<Ints> part, float whole) {
  const Floats f;
  const auto product = hn::Mul(hn::ConvertTo(f, value), hn::ConvertTo(f, part));
  return hn::Sub(value, hn::NearestInt(hn::Div(product, hn::Set(f, whole))));
}

using Whole = hn::Vec<FewInts>;
using Real = hn::Vec<Doubles>;

HWY_INLINE Real real(Whole value) {
  return hn::PromoteTo(Doubles(), value);
}

HWY_INLINE Real real(Real value) {
  return value;
}

// Between a and b. In these two, every rounding is where Pillow has it.
template <typename V>
HWY_INLINE Real linear(V a, V b, Real t) {
  return hn::Add(real(a), hn::Mul(real(hn::Sub(b, a)), t));
}

// Between b and c.
template <typename V>
HWY_INLINE Real cubic(V a, V b, V c, V d, Real t) {
  const V fall = hn::Sub(a, b);
  const V second = hn::Sub(hn::Add(hn::Add(fall, fall), c), d);
  const V third = hn::Sub(d, hn::Add(fall, c));
  Real sum = hn::Add(real(second), hn::Mul(t, real(third)));
  sum = hn::Add(real(hn::Sub(c, a)), hn::Mul(t, sum));
  return hn::Add(real(b), hn::Mul(t, sum));
}

// A vector of points.
struct Points {
  // Of the sample at or before each, in a plane.
  LaneArray<FewInts> offsets;
  std::array<double, kDoubleLanes> dx;
  std::array<double, kDoubleLanes> dy;
  // As in every shift and shear.
  bool side_by_side;
};

// Counted from the middle of the first sample, and kept within reach of the image.
HWY_INLINE Real position(const Track& track, Real centres, int side) {
  const Doubles d;
  Real at = hn::Add(hn::Mul(hn::Set(d, track.step), centres), hn::Set(d, track.row_term));
  at = hn::Add(at, hn::Set(d, track.offset));
  return hn::Sub(hn::Min(hn::Max(at, hn::Zero(d)), hn::Set(d, side)), hn::Set(d, 0.5));
}

// The arguments are copies, which the stores cannot alias.
void locate(Sampling in, Track x_track, Track y_track, int first, std::span<Points> all) {
  const Doubles d;
  const FewInts ints;
  const Real down = hn::Set(d, static_cast<double>(in.y_stride));
  Real centres = hn::Iota(d, first + 0.5);
  for (Points& points : all) {
    const Real x = position(x_track, centres, in.width);
    const Real y = position(y_track, centres, in.height);
    centres = hn::Add(centres, hn::Set(d, kDoubleLanes));
    const Real column = hn::Floor(x);
    const Real row = hn::Floor(y);
    hn::StoreU(hn::Sub(x, column), d, points.dx.data());
    hn::StoreU(hn::Sub(y, row), d, points.dy.data());
    const Whole offsets = hn::DemoteTo(ints, hn::MulAdd(row, down, column));
    points.offsets = lanes_of(ints, offsets);
    const Whole in_order = hn::Add(hn::Set(ints, hn::GetLane(offsets)), hn::Iota(ints, 0));
    points.side_by_side = in.on_rows && hn::AllTrue(ints, hn::Eq(offsets, in_order));
  }
}

template <bool kCubic>
void along_row(const uint8_t* row, std::span<const Points> all, double* out) {
  const FewInts d;
  const Whole low = hn::Set(d, 255);
  row -= kCubic ? 1 : 0;
  for (const Points& points : all) {
    std::array<Whole, 4> taps;
    if (points.side_by_side) {
      for (int i = 0; i < 4; ++i) taps[i] = load_samples(d, row + points.offsets[0] + i);
    } else {
      const Whole word = gather_words(d, row, points.offsets);
      taps = {hn::And(word, low), hn::And(hn::ShiftRight<8>(word), low),
              hn::And(hn::ShiftRight<16>(word), low), hn::And(hn::ShiftRight<24>(word), low)};
    }
    const Real t = hn::LoadU(Doubles(), points.dx.data());
    hn::StoreU(kCubic ? cubic(taps[0], taps[1], taps[2], taps[3], t) : linear(taps[0], taps[1], t),
               Doubles(), out);
    out += kDoubleLanes;
  }
}

// Each stage is a short loop over this many points. One long loop would wait on its own results.
constexpr int kBatch = 128;

template <bool kCubic>
void interpolate_plane(const uint8_t* plane, ptrdiff_t y_stride, bool on_rows,
                       std::span<const Points> all, uint8_t* out) {
  const Doubles d;
  std::array<std::array<double, kBatch>, 4> rows;
  const int row_count = on_rows ? 1 : (kCubic ? 4 : 2);
  if (row_count == 4) plane -= y_stride;
  for (int i = 0; i < row_count; ++i)
    along_row<kCubic>(plane + (i * y_stride), all, rows[i].data());
  int x = 0;
  for (const Points& points : all) {
    Real value = hn::LoadU(d, &rows[0][x]);
    if (!on_rows) {
      const Real t = hn::LoadU(d, points.dy.data());
      const Real next = hn::LoadU(d, &rows[1][x]);
      value = kCubic ? cubic(value, next, hn::LoadU(d, &rows[2][x]), hn::LoadU(d, &rows[3][x]), t)
                     : linear(value, next, t);
    }
    store_samples(hn::DemoteTo(FewInts(), value), FewInts(), out + x);
    x += kDoubleLanes;
  }
}

}  // namespace

void luma_row(Channels in, int count, uint8_t* out) {
  const Floats f;
  for (int x = 0; x < count; x += kWordLanes) {
    // The BT.601 weights, with 16 fractional bits. No sum has more than 24 bits, so all are exact.
    auto sum = hn::MulAdd(load_floats(in[0] + x), hn::Set(f, 19595), hn::Set(f, 1 << 15));
    sum = hn::MulAdd(load_floats(in[1] + x), hn::Set(f, 38470), sum);
    sum = hn::MulAdd(load_floats(in[2] + x), hn::Set(f, 7471), sum);
    store_samples(hn::ShiftRight<16>(hn::ConvertTo(Ints(), sum)), Ints(), out + x);
  }
}

void blend_row(const uint8_t* base, const uint8_t* in, float factor, int count, uint8_t* out) {
  const Floats f;
  for (int x = 0; x < count; x += kWordLanes) {
    const auto from = load_floats(base + x);
    const auto way = hn::Mul(hn::Set(f, factor), hn::Sub(load_floats(in + x), from));
    const auto value = hn::Min(hn::Add(from, way), hn::Set(f, 255));
    store_samples(hn::ConvertTo(Ints(), value), Ints(), out + x);
  }
}

void smooth_row(const uint8_t* in, ptrdiff_t y_stride, int count, uint8_t* out) {
  const hn::CappedTag<int16_t, 16> d;
  constexpr int kLanes = hn::MaxLanes(d);
  for (int x = 0; x < count; x += kLanes) {
    // Thirteenths are never near a tie, so integers round as Pillow's floats do.
    auto sum = hn::Add(hn::ShiftLeft<2>(load_samples(d, in + x)), hn::Set(d, 6));
    for (ptrdiff_t dy = -1; dy <= 1; ++dy) {
      for (int dx = -1; dx <= 1; ++dx) {
        sum = hn::Add(sum, load_samples(d, in + x + dx + (dy * y_stride)));
      }
    }
    store_samples(hn::MulHigh(sum, hn::Set(d, (65536 + 12) / 13)), d, out + x);
  }
}

void shift_hue_row(Channels in, const uint8_t* hues, uint8_t shift, int count, OutChannels out) {
  const Ints d;
  const Floats f;
  const auto full = hn::Set(d, 255);
  for (int x = 0; x < count; x += kWordLanes) {
    const auto red = load_samples(d, in[0] + x);
    const auto green = load_samples(d, in[1] + x);
    const auto blue = load_samples(d, in[2] + x);
    const auto value = hn::Max(red, hn::Max(green, blue));
    const auto chroma = hn::Sub(value, hn::Min(red, hn::Min(green, blue)));
    const auto saturation = quotient(hn::Mul(hn::ConvertTo(f, chroma), hn::Set(f, 255)),
                                     hn::Max(hn::ConvertTo(f, value), hn::Set(f, 1)));
    const auto index = hn::Add(hn::ShiftLeft<9>(hn::Sub(red, green)), hn::Sub(green, blue));
    const auto hue = hn::And(
        hn::Add(gather_words(d, hues + hue_index(0, 0), lanes_of(d, index)), hn::Set(d, shift)),
        full);

    // A channel is at the value within a sixth of a turn of its own hue, and then falls for another
    // sixth. A sixth is 255 here.
    const auto angle = hn::Mul(hue, hn::Set(d, 6));
    for (int channel = 0; channel < 3; ++channel) {
      const auto apart = hn::Abs(hn::Sub(angle, hn::Set(d, 510 * channel)));
      const auto nearest = hn::Min(apart, hn::Sub(hn::Set(d, 1530), apart));
      const auto fall = hn::Min(hn::Max(hn::Sub(nearest, full), hn::Zero(d)), full);
      store_samples(dimmed(value, hn::Mul(saturation, fall), 255 * 255), d, out[channel] + x);
    }
  }
}

void slide_box_row(const uint8_t* leaving, const uint8_t* entering, const uint8_t* lower_end,
                   BoxWeights weights, int count, uint32_t* sums, uint8_t* out) {
  const hn::RebindToUnsigned<Ints> d;
  for (int x = 0; x < count; x += kWordLanes) {
    const auto upper = load_samples(d, leaving + x);
    const auto sum = hn::Add(hn::Sub(hn::LoadU(d, sums + x), upper), load_samples(d, entering + x));
    hn::StoreU(sum, d, sums + x);
    const auto ends = hn::Add(upper, load_samples(d, lower_end + x));
    const auto total =
        hn::Add(hn::Mul(sum, hn::Set(d, weights.inside)), hn::Mul(ends, hn::Set(d, weights.end)));
    const auto rounded = hn::ShiftRight<24>(hn::Add(total, hn::Set(d, 1 << 23)));
    store_samples(hn::BitCast(Ints(), rounded), Ints(), out + x);
  }
}

// Neither of these two fuses a multiply with an add, so that every machine gives the same pixels.
void weigh_down_row(const uint8_t* in, ptrdiff_t y_stride, const float* weights, int taps,
                    int count, float* out) {
  const Floats f;
  for (int x = 0; x < count; x += kWordLanes) {
    auto sum = hn::Zero(f);
    for (int i = 0; i < taps; ++i) {
      sum = hn::Add(sum, hn::Mul(hn::Set(f, weights[i]), load_floats(in + x + (i * y_stride))));
    }
    hn::StoreU(sum, f, out + x);
  }
}

void weigh_across_row(const float* in, const float* weights, int taps, int count, uint8_t* out) {
  const Floats f;
  for (int x = 0; x < count; x += kWordLanes) {
    auto sum = hn::Zero(f);
    for (int i = 0; i < taps; ++i) {
      sum = hn::Add(sum, hn::Mul(hn::Set(f, weights[i]), hn::LoadU(f, in + x + i)));
    }
    store_samples(hn::NearestInt(sum), Ints(), out + x);
  }
}

void transpose_rows(const std::array<const uint8_t*, 16>& in, int count, uint8_t* out,
                    ptrdiff_t out_y_stride) {
#if HWY_TARGET == HWY_SCALAR
  for (int x = 0; x < count; ++x) {
    for (int y = 0; y < 16; ++y) out[(x * out_y_stride) + y] = in[y][x];
  }
#else
  const hn::Full128<uint8_t> d;
  using Block = std::array<hn::Vec<decltype(d)>, 16>;
  for (int x = 0; x < count; x += 16) {
    Block block;
    for (int y = 0; y < 16; ++y) block[y] = hn::LoadU(d, in[y] + x);
    // Four perfect shuffles swap the four bits of the row with those of the column.
#pragma GCC unroll 4
    for (int round = 0; round < 4; ++round) {
      Block next;
      for (size_t y = 0; y < 8; ++y) {
        next[2 * y] = hn::InterleaveLower(d, block[y], block[y + 8]);
        next[(2 * y) + 1] = hn::InterleaveUpper(d, block[y], block[y + 8]);
      }
      block = next;
    }
    for (int i = 0; i < std::min(16, count - x); ++i) {
      hn::StoreU(block[i], d, out + ((x + i) * out_y_stride));
    }
  }
#endif
}

void interpolate_row(const Sampling& in, const Track& x, const Track& y, int first, int count,
                     const OutChannels& out) {
  const auto finish = in.cubic ? interpolate_plane<true> : interpolate_plane<false>;
  std::array<Points, kBatch / kDoubleLanes> room;
  for (int done = 0; done < count; done += kBatch) {
    const std::span<Points> all(room.data(),
                                divide_up(std::min(kBatch, count - done), kDoubleLanes));
    locate(in, x, y, first + done, all);
    for (int channel = 0; channel < in.channels; ++channel) {
      finish(in.origin + (channel * in.channel_stride), in.y_stride, in.on_rows, all,
             out[channel] + done);
    }
  }
}

}  // namespace feedline::kernels::rows::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline::kernels::rows {

HWY_EXPORT(luma_row);
HWY_EXPORT(blend_row);
HWY_EXPORT(smooth_row);
HWY_EXPORT(shift_hue_row);
HWY_EXPORT(slide_box_row);
HWY_EXPORT(weigh_down_row);
HWY_EXPORT(weigh_across_row);
HWY_EXPORT(transpose_rows);
HWY_EXPORT(interpolate_row);

void luma(const Channels& in, int count, uint8_t* out) {
  HWY_DYNAMIC_DISPATCH(luma_row)(in, count, out);
}

void blend(const uint8_t* base, const uint8_t* in, float factor, int count, uint8_t* out) {
  HWY_DYNAMIC_DISPATCH(blend_row)(base, in, factor, count, out);
}

void smooth(const uint8_t* in, ptrdiff_t y_stride, int count, uint8_t* out) {
  HWY_DYNAMIC_DISPATCH(smooth_row)(in, y_stride, count, out);
}

void shift_hue(const Channels& in, const uint8_t* hues, uint8_t shift, int count,
               const OutChannels& out) {
  HWY_DYNAMIC_DISPATCH(shift_hue_row)(in, hues, shift, count, out);
}

void slide_box(const uint8_t* leaving, const uint8_t* entering, const uint8_t* lower_end,
               BoxWeights weights, int count, uint32_t* sums, uint8_t* out) {
  HWY_DYNAMIC_DISPATCH(slide_box_row)(leaving, entering, lower_end, weights, count, sums, out);
}

void weigh_down(const uint8_t* in, ptrdiff_t y_stride, const float* weights, int taps, int count,
                float* out) {
  HWY_DYNAMIC_DISPATCH(weigh_down_row)(in, y_stride, weights, taps, count, out);
}

void weigh_across(const float* in, const float* weights, int taps, int count, uint8_t* out) {
  HWY_DYNAMIC_DISPATCH(weigh_across_row)(in, weights, taps, count, out);
}

void transpose(const std::array<const uint8_t*, 16>& in, int count, uint8_t* out,
               ptrdiff_t out_y_stride) {
  HWY_DYNAMIC_DISPATCH(transpose_rows)(in, count, out, out_y_stride);
}

void interpolate(const Sampling& in, const Track& x, const Track& y, int first, int count,
                 const OutChannels& out) {
  HWY_DYNAMIC_DISPATCH(interpolate_row)(in, x, y, first, count, out);
}

}  // namespace feedline::kernels::rows
#endif
