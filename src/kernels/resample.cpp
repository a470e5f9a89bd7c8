// A weighted sum of whole vectors is the only arithmetic here. The vertical pass sums rows. The
// horizontal pass transposes a strip of rows so that it can sum columns in the same way, which
// serves every scale and filter, and separates the channels at no cost. Planes with few, short taps
// need no transposition: see Quads.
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

// Each branch below defines the same four steps on kLanes bytes. A tile is kTile columns of
// kLanes rows.

#if HWY_TARGET == HWY_SCALAR

constexpr ptrdiff_t kLanes = 1;
constexpr ptrdiff_t kTile = 1;

template <bool kShort>
void weighted_sum(const uint8_t* in, ptrdiff_t stride, const TapPair* pairs, int count, int bits,
                  uint8_t* out) {
  int32_t sum = 1 << (bits - 1);
  for (int tap = 0; tap < count; ++tap) {
    const int shift = tap % 2 * 16;
    const auto high = static_cast<int16_t>(pairs[tap / 2].high >> shift);
    const auto low = static_cast<int16_t>(pairs[tap / 2].low >> shift);
    sum += in[tap * stride] * (high * (1 << kLowBits) + low);
  }
  *out = static_cast<uint8_t>(std::clamp(sum >> bits, 0, 255));
}

template <int kPairs>
void shuffle_columns(const PixelView& in, const Quads& quads, ptrdiff_t x, const PixelView& out) {
  const Quads::Quad& quad = quads.quads[x / 4];
  std::array<TapPair, kPairs> pairs;
  for (int pair = 0; pair < kPairs; ++pair) pairs[pair].low = quad.weights[pair][x % 4];
  const int first = quad.first + static_cast<uint8_t>(quad.shuffle[x % 4]);
  for (int y = 0; y < in.height; ++y) {
    weighted_sum<true>(in.at(first, y), 1, pairs.data(), 2 * kPairs, quads.short_bits,
                       out.at(0, y) + x);
  }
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

template <bool kShort, bool kFirst>
HWY_INLINE void add(Sum& sum, V8 widened, V16 high, V16 low) {
  const V16 samples = hn::BitCast(D16(), widened);
  if constexpr (!kShort) {
    const V32 high_part = multiply_pairs(samples, high);
    sum.high = kFirst ? high_part : hn::Add(sum.high, high_part);
  }
  sum.low = hn::Add(sum.low, multiply_pairs(samples, low));
}

template <bool kShort, bool kFirst>
HWY_INLINE void add_pair(std::array<Sum, 4>& sums, const uint8_t* a, const uint8_t* b,
                         const TapPair& pair) {
  const D8 d8;
  const V8 zero = hn::Zero(d8);
  const V16 high = hn::BitCast(D16(), hn::Set(D32(), static_cast<int32_t>(pair.high)));
  const V16 low = hn::BitCast(D16(), hn::Set(D32(), static_cast<int32_t>(pair.low)));
  const V8 first = hn::LoadU(d8, a);
  const V8 second = hn::LoadU(d8, b);
  const V8 lower = hn::InterleaveLower(d8, first, second);
  add<kShort, kFirst>(sums[0], hn::InterleaveLower(d8, lower, zero), high, low);
  add<kShort, kFirst>(sums[1], hn::InterleaveUpper(d8, lower, zero), high, low);
  const V8 upper = hn::InterleaveUpper(d8, first, second);
  add<kShort, kFirst>(sums[2], hn::InterleaveLower(d8, upper, zero), high, low);
  add<kShort, kFirst>(sums[3], hn::InterleaveUpper(d8, upper, zero), high, low);
}

// A shift by a vector is one operation where there are two blocks, and has to be imitated
// elsewhere.
HWY_INLINE V32 shifted(V32 sum, int bits) {
#if FEEDLINE_TWO_BLOCKS
  return V32{_mm256_srav_epi32(sum.raw, _mm256_set1_epi32(bits))};
#else
  return hn::ShiftRightSame(sum, bits);
#endif
}

template <bool kShort>
HWY_INLINE V32 finish(const Sum& sum, int bits) {
  if constexpr (kShort) return shifted(sum.low, bits);
  return hn::ShiftRight<kWeightBits>(hn::Add(hn::ShiftLeft<kLowBits>(sum.high), sum.low));
}

// An odd last tap is paired with itself at weight zero, so nothing past the taps is read.
template <bool kShort>
HWY_INLINE void weighted_sum(const uint8_t* in, ptrdiff_t stride, const TapPair* pairs, int count,
                             int bits, uint8_t* out) {
  const Sum half{hn::Zero(D32()), hn::Set(D32(), 1 << (bits - 1))};
  std::array<Sum, 4> sums{half, half, half, half};
  add_pair<kShort, true>(sums, in, count > 1 ? in + stride : in, *pairs);
  for (int left = count - 2; left > 0; left -= 2) {
    in += 2 * stride;
    add_pair<kShort, false>(sums, in, left > 1 ? in + stride : in, *++pairs);
  }
  hn::StoreU(narrow(finish<kShort>(sums[0], bits), finish<kShort>(sums[1], bits),
                    finish<kShort>(sums[2], bits), finish<kShort>(sums[3], bits)),
             D8(), out);
}

// `upper` is read only where there are two blocks.
HWY_INLINE V8 load_blocks(const void* lower, [[maybe_unused]] const void* upper) {
  const auto block = hn::LoadU(DBlock(), static_cast<const uint8_t*>(lower));
#if FEEDLINE_TWO_BLOCKS
  return hn::Combine(D8(), hn::LoadU(DBlock(), static_cast<const uint8_t*>(upper)), block);
#else
  return block;
#endif
}

// A quarter of a vector's outputs: one quad for each block.
template <int kPairs>
class Quarter {
 public:
  HWY_INLINE Quarter(const Quads::Quad& lower, const Quads::Quad& upper)
      : lower_(lower.first), upper_(upper.first) {
    shuffles_[0] = load_blocks(lower.shuffle.data(), upper.shuffle.data());
    shuffles_[1] = hn::Add(shuffles_[0], hn::Set(D8(), 2));
    for (int pair = 0; pair < kPairs; ++pair) {
      weights_[pair] =
          hn::BitCast(D16(), load_blocks(lower.weights[pair].data(), upper.weights[pair].data()));
    }
  }

  HWY_INLINE V32 sum(const uint8_t* row, int bits) const {
    V32 total = hn::Set(D32(), 1 << (bits - 1));
#pragma GCC unroll 8
    for (int pair = 0; pair < kPairs; ++pair) {
      const uint8_t* const from = row + (ptrdiff_t{pair} / 2 * 4);
      const V8 widened =
          hn::TableLookupBytesOr0(load_blocks(from + lower_, from + upper_), shuffles_[pair % 2]);
      total = hn::Add(total, multiply_pairs(hn::BitCast(D16(), widened), weights_[pair]));
    }
    return shifted(total, bits);
  }

 private:
  ptrdiff_t lower_;
  ptrdiff_t upper_;
  std::array<V8, 2> shuffles_;
  std::array<V16, kPairs> weights_;
};

// The columns [x, x + kLanes) of one plane.
template <int kPairs>
HWY_INLINE void shuffle_columns(const PixelView in, const Quads& quads, ptrdiff_t x,
                                const PixelView out) {
  constexpr ptrdiff_t kUpper = (kLanes - 16) / 4;
  const Quads::Quad* const quad = &quads.quads[x / 4];
  const Quarter<kPairs> a(quad[0], quad[kUpper]);
  const Quarter<kPairs> b(quad[1], quad[kUpper + 1]);
  const Quarter<kPairs> c(quad[2], quad[kUpper + 2]);
  const Quarter<kPairs> d(quad[3], quad[kUpper + 3]);
  const int bits = quads.short_bits;
  for (int y = 0; y < in.height; ++y) {
    const uint8_t* const row = in.at(0, y);
    hn::StoreU(narrow(a.sum(row, bits), b.sum(row, bits), c.sum(row, bits), d.sum(row, bits)), D8(),
               out.at(0, y) + x);
  }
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
  transpose([&](int i) HWY_ATTR { return load_blocks(rows[i] + x, rows[i + kLanes - 16] + x); },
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

template <bool kShort>
void sum_columns(const PixelView& in, const Taps& taps, const PixelView& out) {
  const int bits = kShort ? taps.short_bits.value_or(0) : kWeightBits;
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
          weighted_sum<kShort>(columns + (output.first * tap_stride) + (channel * kLanes),
                               tap_stride, pairs + output.pair_index, output.count, bits,
                               tile.data() + (i * kLanes));
        }
        columns_to_rows(tile.data(), out_rows.data(), x + (channel * out.channel_stride));
      }
    }
  }
}

template <bool kShort>
void sum_rows(const PixelView& in, const Taps& taps, const PixelView& out) {
  const int bits = kShort ? taps.short_bits.value_or(0) : kWeightBits;
  const ptrdiff_t row_bytes = ptrdiff_t{in.width} * in.channels;
  const ptrdiff_t stride = in.y_stride;
  for (int y = 0; y < out.height; ++y) {
    const Taps::Output output = taps.outputs[y];
    const TapPair* const pairs = &taps.pairs[output.pair_index];
    const uint8_t* const from = in.at(0, output.first);
    uint8_t* const to = out.at(0, y);
    for (ptrdiff_t x = 0; x < row_bytes; x += kLanes) {
      weighted_sum<kShort>(from + x, stride, pairs, output.count, bits, to + x);
    }
  }
}

template <int kPairs>
void shuffle_plane(const PixelView& in, const Quads& quads, const PixelView& out) {
  if constexpr (kPairs > 1) {
    if (quads.pairs < kPairs) {
      shuffle_plane<kPairs - 1>(in, quads, out);
      return;
    }
  }
  // So few rows stay in the first-level cache from one run of columns to the next.
  constexpr int kRows = 32;
  for (int top = 0; top < in.height; top += kRows) {
    const int bottom = std::min(top + kRows, in.height);
    for (ptrdiff_t x = 0; x < out.width; x += kLanes) {
      shuffle_columns<kPairs>(in.cropped({0, top, in.width, bottom}), quads, x,
                              out.cropped({0, top, out.width, bottom}));
    }
  }
}

}  // namespace

// `in` is interleaved.
void horizontal_pass(const PixelView& in, const Taps& taps, const PixelView& out) {
  (taps.short_bits ? sum_columns<true> : sum_columns<false>)(in, taps, out);
}

// `in` and `out` are interleaved.
void vertical_pass(const PixelView& in, const Taps& taps, const PixelView& out) {
  (taps.short_bits ? sum_rows<true> : sum_rows<false>)(in, taps, out);
}

void shuffling_pass(const PixelView& in, const Quads& quads, const PixelView& out) {
  for (int channel = 0; channel < in.channels; ++channel) {
    shuffle_plane<Quads::kMostPairs>(in.plane(channel), quads, out.plane(channel));
  }
}

}  // namespace feedline::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline::kernels {
namespace {

HWY_EXPORT(horizontal_pass);
HWY_EXPORT(vertical_pass);
HWY_EXPORT(shuffling_pass);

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

void resample_horizontally(const PixelView& in, const Quads& quads, const PixelView& out) {
  HWY_DYNAMIC_DISPATCH(shuffling_pass)(in, quads, out);
}

void resample_vertically(const PixelView& in, const Taps& taps, const PixelView& out) {
  run(HWY_DYNAMIC_DISPATCH(vertical_pass), in, taps, out);
}

}  // namespace feedline::kernels
#endif
