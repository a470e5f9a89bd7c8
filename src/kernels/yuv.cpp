#include "kernels/yuv.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/yuv.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace feedline::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Words = hn::CappedTag<int16_t, 16>;
using UnsignedWords = hn::RebindToUnsigned<Words>;
using FewBytes = hn::Rebind<uint8_t, Words>;
using WordVector = hn::Vec<Words>;
constexpr int kLanes = hn::MaxLanes(Words());

HWY_INLINE WordVector load_widened(const uint8_t* in) {
  return hn::PromoteTo(Words(), hn::LoadU(FewBytes(), in));
}

HWY_INLINE void store_clamped(WordVector values, uint8_t* out) {
  hn::StoreU(hn::DemoteTo(FewBytes(), values), FewBytes(), out);
}

struct Pairs {
  WordVector even;
  WordVector odd;
};

HWY_INLINE Pairs load_pairs(const uint8_t* in) {
#if HWY_TARGET == HWY_SCALAR
  return {load_widened(in), load_widened(in + 1)};
#else
  const auto both = hn::BitCast(UnsignedWords(), hn::LoadU(hn::Repartition<uint8_t, Words>(), in));
  return {hn::BitCast(Words(), hn::And(both, hn::Set(UnsignedWords(), 255))),
          hn::BitCast(Words(), hn::ShiftRight<8>(both))};
#endif
}

HWY_INLINE void store_pairs(WordVector even, WordVector odd, uint8_t* out) {
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX3_DL
  // Highway 1.0 has no name for this pack of two vectors.
  const hn::Repartition<uint8_t, Words> bytes;
  alignas(16) static constexpr std::array<uint8_t, 16> kZipped{0, 8,  1, 9,  2, 10, 3, 11,
                                                               4, 12, 5, 13, 6, 14, 7, 15};
  const hn::Vec<decltype(bytes)> halves{_mm256_packus_epi16(even.raw, odd.raw)};
  hn::StoreU(hn::TableLookupBytes(halves, hn::LoadDup128(bytes, kZipped.data())), bytes, out);
#else
  hn::StoreInterleaved2(hn::DemoteTo(FewBytes(), even), hn::DemoteTo(FewBytes(), odd), FewBytes(),
                        out);
#endif
}

class Mixer {
 public:
  struct Tint {
    WordVector red;
    WordVector green;
    WordVector blue;
  };

  HWY_INLINE explicit Mixer(const YuvMatrix& matrix) : matrix_(matrix) {}

  [[nodiscard]] HWY_INLINE WordVector light(WordVector y) const {
    return times(centred(y, matrix_.luma_offset), matrix_.luma);
  }
  [[nodiscard]] HWY_INLINE Tint tint(const uint8_t* u_at, const uint8_t* v_at) const {
    const WordVector u = centred(load_widened(u_at), 128 << 3);
    const WordVector v = centred(load_widened(v_at), 128 << 3);
    return {times(v, matrix_.red_from_v),
            hn::Add(times(u, matrix_.green_from_u), times(v, matrix_.green_from_v)),
            times(u, matrix_.blue_from_u)};
  }

 private:
  static HWY_INLINE WordVector centred(WordVector samples, int16_t zero) {
    return hn::Sub(hn::ShiftLeft<3>(samples), hn::Set(Words(), zero));
  }
  static HWY_INLINE WordVector times(WordVector samples, int16_t factor) {
    return hn::MulHigh(samples, hn::Set(Words(), factor));
  }

  YuvMatrix matrix_;
};

template <int kRows>
void paired_to_rgb(const YuvPlanes in, const Mixer mixer, const PixelView out) {
  for (int y = 0; y < out.height; y += kRows) {
    const uint8_t* const luma = in.data[0] + (y * in.strides[0]);
    const uint8_t* const u = in.data[1] + (y / kRows * in.strides[1]);
    const uint8_t* const v = in.data[2] + (y / kRows * in.strides[2]);
    uint8_t* const first = out.at(0, y);
    for (ptrdiff_t x = 0; 2 * x < out.width; x += kLanes) {
      const Mixer::Tint tint = mixer.tint(u + x, v + x);
      for (int row = 0; row < kRows; ++row) {
        const Pairs pairs = load_pairs(luma + (row * in.strides[0]) + (2 * x));
        const WordVector even = mixer.light(pairs.even);
        const WordVector odd = mixer.light(pairs.odd);
        uint8_t* const to = first + (row * out.y_stride) + (2 * x);
        store_pairs(hn::Add(even, tint.red), hn::Add(odd, tint.red), to);
        store_pairs(hn::Add(even, tint.green), hn::Add(odd, tint.green), to + out.channel_stride);
        store_pairs(hn::Add(even, tint.blue), hn::Add(odd, tint.blue),
                    to + (2 * out.channel_stride));
      }
    }
  }
}

void single_to_rgb(const YuvPlanes in, const Mixer mixer, const PixelView out) {
  for (int y = 0; y < out.height; ++y) {
    const auto row = [&](int plane) { return in.data[plane] + (y * in.strides[plane]); };
    uint8_t* const first = out.at(0, y);
    for (int x = 0; x < out.width; x += kLanes) {
      const Mixer::Tint tint = mixer.tint(row(1) + x, row(2) + x);
      const WordVector light = mixer.light(load_widened(row(0) + x));
      store_clamped(hn::Add(light, tint.red), first + x);
      store_clamped(hn::Add(light, tint.green), first + x + out.channel_stride);
      store_clamped(hn::Add(light, tint.blue), first + x + (2 * out.channel_stride));
    }
  }
}

}  // namespace

void planes_to_rgb(const YuvPlanes& in, const YuvMatrix& matrix, const PixelView& out) {
  if (in.paired_rows) {
    paired_to_rgb<2>(in, Mixer(matrix), out);
  } else if (in.paired_columns) {
    paired_to_rgb<1>(in, Mixer(matrix), out);
  } else {
    single_to_rgb(in, Mixer(matrix), out);
  }
}

void halve_row(const uint8_t* in, ptrdiff_t y_stride, int count, uint8_t* out) {
  for (ptrdiff_t x = 0; x < count; x += kLanes) {
    const Pairs upper = load_pairs(in + (2 * x));
    const Pairs lower = load_pairs(in + y_stride + (2 * x));
    const WordVector sum = hn::Add(hn::Add(upper.even, upper.odd), hn::Add(lower.even, lower.odd));
    store_clamped(hn::ShiftRight<2>(hn::Add(sum, hn::Set(Words(), 2))), out + x);
  }
}

void narrow_row(const uint16_t* in, int bits, bool stretched, int count, uint8_t* out) {
  const UnsignedWords d;
  const auto half = hn::Set(d, static_cast<uint16_t>(1 << (bits - 9)));
  for (int x = 0; x < count; x += kLanes) {
    auto samples = hn::LoadU(d, in + x);
    if (stretched) samples = hn::Sub(samples, hn::ShiftRight<8>(samples));
    samples = hn::ShiftRightSame(hn::SaturatedAdd(samples, half), bits - 8);
    store_clamped(hn::BitCast(Words(), samples), out + x);
  }
}

}  // namespace feedline::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline::kernels {

HWY_EXPORT(planes_to_rgb);
HWY_EXPORT(halve_row);
HWY_EXPORT(narrow_row);

void yuv_to_rgb(const YuvPlanes& in, const YuvMatrix& matrix, const PixelView& out) {
  HWY_DYNAMIC_DISPATCH(planes_to_rgb)(in, matrix, out);
}

void halve(const uint8_t* in, ptrdiff_t y_stride, int count, uint8_t* out) {
  HWY_DYNAMIC_DISPATCH(halve_row)(in, y_stride, count, out);
}

void narrow(const uint16_t* in, int bits, bool stretched, int count, uint8_t* out) {
  HWY_DYNAMIC_DISPATCH(narrow_row)(in, bits, stretched, count, out);
}

}  // namespace feedline::kernels
#endif
