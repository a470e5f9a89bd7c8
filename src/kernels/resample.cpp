// A weighted sum of whole vectors is the only arithmetic here. The vertical pass sums rows. The
// horizontal pass transposes a strip of rows so that it can sum columns in the same way, which
// serves every scale and filter, and separates the channels at no cost.
#include "kernels/resample.h"

#include <algorithm>
#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/resample.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace feedline::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr int32_t kHalf = 1 << (kWeightBits - 1);

// Each branch below defines the same three steps on kLanes bytes. A tile is kTile columns of
// kLanes rows.

#if HWY_TARGET == HWY_SCALAR

constexpr ptrdiff_t kLanes = 1;
constexpr ptrdiff_t kTile = 1;

void weighted_sum(const uint8_t* in, ptrdiff_t stride, const TapPair* pairs, int count,
                  uint8_t* out) {
  int32_t sum = kHalf;
  for (int tap = 0; tap < count; ++tap) {
    const int shift = tap % 2 * 16;
    const auto high = static_cast<int16_t>(pairs[tap / 2].high >> shift);
    const auto low = static_cast<int16_t>(pairs[tap / 2].low >> shift);
    sum += in[tap * stride] * (high * (1 << kLowBits) + low);
  }
  *out = static_cast<uint8_t>(std::clamp(sum >> kWeightBits, 0, 255));
}

void rows_to_columns(const uint8_t* const* rows, ptrdiff_t x, uint8_t* columns) {
  *columns = rows[0][x];
}

void columns_to_rows(const uint8_t* columns, uint8_t* const* rows, ptrdiff_t x) {
  rows[0][x] = *columns;
}

#else

// Wider vectors would need taller strips, which fall out of the first-level cache.
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
#define FEEDLINE_TWO_BLOCKS 1
constexpr ptrdiff_t kLanes = 32;
#else
#define FEEDLINE_TWO_BLOCKS 0
constexpr ptrdiff_t kLanes = 16;
#endif
constexpr ptrdiff_t kTile = 16;

using D8 = hn::FixedTag<uint8_t, kLanes>;
using D16 = hn::Repartition<int16_t, D8>;
using D32 = hn::Repartition<int32_t, D8>;
using DBlock = hn::FixedTag<uint8_t, 16>;
using V8 = hn::Vec<D8>;
using V16 = hn::Vec<D16>;
using V32 = hn::Vec<D32>;

// Saturates to bytes. Works within 16-byte blocks, which undoes the interleaving in weighted_sum.
HWY_INLINE V8 narrow(V32 a, V32 b, V32 c, V32 d) {
#if FEEDLINE_TWO_BLOCKS
  // Highway 1.0 has no blockwise form of this.
  return V8{
      _mm256_packus_epi16(_mm256_packs_epi32(a.raw, b.raw), _mm256_packs_epi32(c.raw, d.raw))};
#else
  const hn::Half<D16> half16;
  const hn::Half<D8> half8;
  const V16 lower = hn::Combine(D16(), hn::DemoteTo(half16, b), hn::DemoteTo(half16, a));
  const V16 upper = hn::Combine(D16(), hn::DemoteTo(half16, d), hn::DemoteTo(half16, c));
  return hn::Combine(D8(), hn::DemoteTo(half8, upper), hn::DemoteTo(half8, lower));
#endif
}

// The running sum of a quarter of a vector's bytes.
struct Sum {
  V32 high;
  V32 low;
};

HWY_INLINE V32 multiply_pairs(V16 a, V16 b) {
  V32 odd = hn::Zero(D32());
  const V32 even = hn::ReorderWidenMulAccumulate(D32(), a, b, hn::Zero(D32()), odd);
  return hn::RearrangeToOddPlusEven(even, odd);
}

template <bool kFirst>
HWY_INLINE void add(Sum& sum, V8 widened, V16 high, V16 low) {
  const V16 samples = hn::BitCast(D16(), widened);
  const V32 high_part = multiply_pairs(samples, high);
  const V32 low_part = multiply_pairs(samples, low);
  sum.high = kFirst ? high_part : hn::Add(sum.high, high_part);
  sum.low = hn::Add(kFirst ? hn::Set(D32(), kHalf) : sum.low, low_part);
}

template <bool kFirst>
HWY_INLINE void add_pair(std::array<Sum, 4>& sums, const uint8_t* a, const uint8_t* b,
                         const TapPair& pair) {
  const D8 d8;
  const V8 zero = hn::Zero(d8);
  const V16 high = hn::BitCast(D16(), hn::Set(D32(), static_cast<int32_t>(pair.high)));
  const V16 low = hn::BitCast(D16(), hn::Set(D32(), static_cast<int32_t>(pair.low)));
  const V8 first = hn::LoadU(d8, a);
  const V8 second = hn::LoadU(d8, b);
  const V8 lower = hn::InterleaveLower(d8, first, second);
  add<kFirst>(sums[0], hn::InterleaveLower(d8, lower, zero), high, low);
  add<kFirst>(sums[1], hn::InterleaveUpper(d8, lower, zero), high, low);
  const V8 upper = hn::InterleaveUpper(d8, first, second);
  add<kFirst>(sums[2], hn::InterleaveLower(d8, upper, zero), high, low);
  add<kFirst>(sums[3], hn::InterleaveUpper(d8, upper, zero), high, low);
}

HWY_INLINE V32 finish(const Sum& sum) {
  return hn::ShiftRight<kWeightBits>(hn::Add(hn::ShiftLeft<kLowBits>(sum.high), sum.low));
}

// An odd last tap is paired with itself at weight zero, so nothing past the taps is read.
HWY_INLINE void weighted_sum(const uint8_t* in, ptrdiff_t stride, const TapPair* pairs, int count,
                             uint8_t* out) {
  std::array<Sum, 4> sums;
  add_pair<true>(sums, in, count > 1 ? in + stride : in, *pairs);
  for (int left = count - 2; left > 0; left -= 2) {
    in += 2 * stride;
    add_pair<false>(sums, in, left > 1 ? in + stride : in, *++pairs);
  }
  hn::StoreU(narrow(finish(sums[0]), finish(sums[1]), finish(sums[2]), finish(sums[3])), D8(), out);
}

template <typename Lane>
HWY_INLINE void zip(V8& a, V8& b) {
  const hn::Repartition<Lane, D8> d;
  const auto x = hn::BitCast(d, a);
  const auto y = hn::BitCast(d, b);
  a = hn::BitCast(D8(), hn::InterleaveLower(d, x, y));
  b = hn::BitCast(D8(), hn::InterleaveUpper(d, x, y));
}

// Transposes 16 x 16 bytes in each block, by zipping ever wider lanes. `load(i)` gives line i and
// `store(i, v)` takes line i of the result.
template <typename Load, typename Store>
HWY_INLINE void transpose(const Load& load, const Store& store) {
  // quads[g][q]: of the lines 4g to 4g+3, the bytes 4q to 4q+3.
  std::array<std::array<V8, 4>, 4> quads;
#pragma GCC unroll 4
  for (int g = 0; g < 4; ++g) {
    V8 a = load(4 * g);
    V8 b = load((4 * g) + 1);
    V8 c = load((4 * g) + 2);
    V8 d = load((4 * g) + 3);
    zip<uint8_t>(a, b);
    zip<uint8_t>(c, d);
    zip<uint16_t>(a, c);
    zip<uint16_t>(b, d);
    quads[g] = {a, c, b, d};
  }
#pragma GCC unroll 4
  for (int q = 0; q < 4; ++q) {
    V8 a = quads[0][q];
    V8 b = quads[1][q];
    V8 c = quads[2][q];
    V8 d = quads[3][q];
    zip<uint32_t>(a, b);
    zip<uint32_t>(c, d);
    zip<uint64_t>(a, c);
    zip<uint64_t>(b, d);
    store(4 * q, a);
    store((4 * q) + 1, c);
    store((4 * q) + 2, b);
    store((4 * q) + 3, d);
  }
}

HWY_INLINE void rows_to_columns(const uint8_t* const* rows, ptrdiff_t x, uint8_t* columns) {
  transpose(
      [&](int i) HWY_ATTR {
#if FEEDLINE_TWO_BLOCKS
        return hn::Combine(D8(), hn::LoadU(DBlock(), rows[i + 16] + x),
                           hn::LoadU(DBlock(), rows[i] + x));
#else
        return hn::LoadU(DBlock(), rows[i] + x);
#endif
      },
      [&](int i, V8 column) HWY_ATTR { hn::Store(column, D8(), columns + (i * kLanes)); });
}

HWY_INLINE void columns_to_rows(const uint8_t* columns, uint8_t* const* rows, ptrdiff_t x) {
  transpose([&](int i) HWY_ATTR { return hn::Load(D8(), columns + (i * kLanes)); },
            [&](int i, V8 row) HWY_ATTR {
#if FEEDLINE_TWO_BLOCKS
              hn::StoreU(hn::UpperHalf(DBlock(), row), DBlock(), rows[i + 16] + x);
              hn::StoreU(hn::LowerHalf(DBlock(), row), DBlock(), rows[i] + x);
#else
              hn::StoreU(row, DBlock(), rows[i] + x);
#endif
            });
}

#undef FEEDLINE_TWO_BLOCKS
#endif

// A short strip repeats its last row, which then is computed and stored more than once.
std::array<uint8_t*, kLanes> strip_rows(const PixelView& view, int top) {
  std::array<uint8_t*, kLanes> rows{};
  for (int i = 0; i < kLanes; ++i) rows[i] = view.at(0, std::min(top + i, view.height - 1));
  return rows;
}

}  // namespace

// `in` is interleaved.
void horizontal_pass(const PixelView& in, const Taps& taps, const PixelView& out) {
  const ptrdiff_t row_bytes = ptrdiff_t{in.width} * in.channels;
  const ptrdiff_t tap_stride = in.channels * kLanes;
  const Buffer strip = Buffer::scratch(round_up(row_bytes, kTile) * kLanes);
  uint8_t* const columns = strip.data();
  const Taps::Output* const outputs = taps.outputs.data();
  const TapPair* const pairs = taps.pairs.data();
  alignas(Buffer::kAlignment) std::array<uint8_t, kTile * kLanes> tile{};

  for (int top = 0; top < in.height; top += kLanes) {
    const auto in_rows = strip_rows(in, top);
    for (ptrdiff_t x = 0; x < row_bytes; x += kTile) {
      rows_to_columns(in_rows.data(), x, columns + (x * kLanes));
    }
    const auto out_rows = strip_rows(out, top);
    for (ptrdiff_t x = 0; x < out.width; x += kTile) {
      const ptrdiff_t width = std::min(kTile, out.width - x);
      for (int channel = 0; channel < in.channels; ++channel) {
        for (ptrdiff_t i = 0; i < width; ++i) {
          const Taps::Output& output = outputs[x + i];
          weighted_sum(columns + (output.first * tap_stride) + (channel * kLanes), tap_stride,
                       pairs + output.pair_index, output.count, tile.data() + (i * kLanes));
        }
        columns_to_rows(tile.data(), out_rows.data(), x + (channel * out.channel_stride));
      }
    }
  }
}

// `in` and `out` are interleaved.
void vertical_pass(const PixelView& in, const Taps& taps, const PixelView& out) {
  const ptrdiff_t row_bytes = ptrdiff_t{in.width} * in.channels;
  const ptrdiff_t stride = in.y_stride;
  for (int y = 0; y < out.height; ++y) {
    const Taps::Output output = taps.outputs[y];
    const TapPair* const pairs = &taps.pairs[output.pair_index];
    const uint8_t* const from = in.at(0, output.first);
    uint8_t* const to = out.at(0, y);
    for (ptrdiff_t x = 0; x < row_bytes; x += kLanes) {
      weighted_sum(from + x, stride, pairs, output.count, to + x);
    }
  }
}

}  // namespace feedline::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline::kernels {
namespace {

HWY_EXPORT(horizontal_pass);
HWY_EXPORT(vertical_pass);

template <typename Pass>
void run(Pass pass, const PixelView& in, const Taps& taps, const PixelView& out) {
  if (in.interleaved()) {
    pass(in, taps, out);
    return;
  }
  for (int channel = 0; channel < in.channels; ++channel) {
    pass(in.plane(channel), taps, out.plane(channel));
  }
}

}  // namespace

void resample_horizontally(const PixelView& in, const Taps& taps, const PixelView& out) {
  run(HWY_DYNAMIC_DISPATCH(horizontal_pass), in, taps, out);
}

void resample_vertically(const PixelView& in, const Taps& taps, const PixelView& out) {
  run(HWY_DYNAMIC_DISPATCH(vertical_pass), in, taps, out);
}

}  // namespace feedline::kernels
#endif
