#include "kernels/store.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <stdexcept>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/store.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace feedline::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using D8 = hn::CappedTag<uint8_t, 16>;
constexpr auto kLanes = static_cast<ptrdiff_t>(hn::MaxLanes(D8()));

// Whether MulAdd is known to round once.
#if (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2) || (HWY_ARCH_ARM_A64 && HWY_TARGET == HWY_NEON)
constexpr bool kFuses = true;
#else
constexpr bool kFuses = false;
#endif

// Runs `body(x)` over [0, count) in steps of `lanes`. The last step overlaps the one before it, so
// nothing outside is touched. Returns false, having done nothing, if count < lanes.
template <typename Body>
HWY_INLINE bool for_each_vector(ptrdiff_t count, ptrdiff_t lanes, const Body& body) {
  if (count < lanes) return false;
  for (ptrdiff_t x = 0; x < count - lanes; x += lanes) body(x);
  body(count - lanes);
  return true;
}

HWY_INLINE hn::Vec<D8> reversed(hn::Vec<D8> bytes) {
#if HWY_TARGET == HWY_SCALAR
  return bytes;
#else
  return hn::TableLookupBytes(bytes, hn::Sub(hn::Set(D8(), kLanes - 1), hn::Iota(D8(), 0)));
#endif
}

void copy_strided(const uint8_t* in, ptrdiff_t stride, ptrdiff_t count, uint8_t* out) {
  const auto mirror = [&](ptrdiff_t x) HWY_ATTR {
    hn::StoreU(reversed(hn::LoadU(D8(), in - x - (kLanes - 1))), D8(), out + x);
  };
  if (stride == -1 && for_each_vector(count, kLanes, mirror)) return;
  for (ptrdiff_t x = 0; x < count; ++x) out[x] = in[x * stride];
}

using Planes = std::array<const uint8_t*, 3>;

// Row y as one run of bytes for each channel, in place if possible and otherwise in `scratch`.
Planes planes_of_row(const PixelView& in, int y, uint8_t* scratch) {
  const ptrdiff_t width = in.width;
  if (in.channels == 3 && in.channel_stride == 1 && std::abs(in.x_stride) == 3) {
    const uint8_t* const row = in.at(0, y);
    const bool mirrored = in.x_stride < 0;
    const auto split = [&](ptrdiff_t x) HWY_ATTR {
      hn::Vec<D8> r;
      hn::Vec<D8> g;
      hn::Vec<D8> b;
      hn::LoadInterleaved3(D8(), row + (3 * (mirrored ? 1 - x - kLanes : x)), r, g, b);
      hn::StoreU(mirrored ? reversed(r) : r, D8(), scratch + x);
      hn::StoreU(mirrored ? reversed(g) : g, D8(), scratch + width + x);
      hn::StoreU(mirrored ? reversed(b) : b, D8(), scratch + (2 * width) + x);
    };
    if (for_each_vector(width, kLanes, split)) {
      return {scratch, scratch + width, scratch + (2 * width)};
    }
  }
  Planes planes{};
  for (int channel = 0; channel < in.channels; ++channel) {
    planes[channel] = in.at(0, y, channel);
    if (in.planar()) continue;
    copy_strided(planes[channel], in.x_stride, width, scratch + (channel * width));
    planes[channel] = scratch + (channel * width);
  }
  return planes;
}

void interleave(const Planes& planes, ptrdiff_t width, uint8_t* out) {
  const auto join = [&](ptrdiff_t x) HWY_ATTR {
    hn::StoreInterleaved3(hn::LoadU(D8(), planes[0] + x), hn::LoadU(D8(), planes[1] + x),
                          hn::LoadU(D8(), planes[2] + x), D8(), out + (3 * x));
  };
  if (for_each_vector(width, kLanes, join)) return;
  for (ptrdiff_t i = 0; i < 3 * width; ++i) out[i] = planes[i % 3][i / 3];
}

template <typename T>
void look_up(const uint8_t* HWY_RESTRICT in, ptrdiff_t count, const T* HWY_RESTRICT table,
             T* HWY_RESTRICT out) {
  if constexpr (sizeof(T) == 4) {
    const hn::CappedTag<uint32_t, 16> d;
    const hn::RebindToSigned<decltype(d)> d_index;
    const hn::Rebind<uint8_t, decltype(d)> d_bytes;
    const auto gather = [&](ptrdiff_t x) HWY_ATTR {
      const auto index = hn::PromoteTo(d_index, hn::LoadU(d_bytes, in + x));
      hn::StoreU(hn::GatherIndex(d, table, index), d, out + x);
    };
    if (for_each_vector(count, static_cast<ptrdiff_t>(hn::Lanes(d)), gather)) return;
  }
#pragma GCC unroll 8
  for (ptrdiff_t x = 0; x < count; ++x) out[x] = table[in[x]];
}

// Returns false, having done nothing, where only a look-up will serve.
HWY_INLINE bool compute(const uint8_t* in, ptrdiff_t count, const Formula formula, float* out) {
  const hn::CappedTag<float, 16> d;
  const hn::RebindToSigned<decltype(d)> d_whole;
  const hn::Rebind<uint8_t, decltype(d)> d_bytes;
  const auto times = [&](auto value, const Formula::Factor& factor) HWY_ATTR {
    return hn::MulAdd(value, hn::Set(d, factor.high), hn::Mul(value, hn::Set(d, factor.low)));
  };
  const auto convert = [&](ptrdiff_t x) HWY_ATTR {
    const auto samples = hn::ConvertTo(d, hn::PromoteTo(d_whole, hn::LoadU(d_bytes, in + x)));
    const auto centred = hn::Sub(times(samples, formula.scale), hn::Set(d, formula.mean));
    hn::StoreU(times(centred, formula.reciprocal), d, out + x);
  };
  return kFuses && for_each_vector(count, static_cast<ptrdiff_t>(hn::Lanes(d)), convert);
}

template <typename T>
void look_up_interleaved(const Planes& planes, ptrdiff_t width, const T* HWY_RESTRICT table,
                         T* HWY_RESTRICT out) {
  const auto [r, g, b] = planes;
#pragma GCC unroll 4
  for (ptrdiff_t x = 0; x < width; ++x) {
    out[3 * x] = table[r[x]];
    out[(3 * x) + 1] = table[256 + g[x]];
    out[(3 * x) + 2] = table[512 + b[x]];
  }
}

template <typename T>
void store_values(const PixelView& in, Layout layout, const T* table, const Formula* formulas,
                  T* out) {
  const ptrdiff_t width = in.width;
  const Buffer scratch = Buffer::scratch(3 * width);
  for (int y = 0; y < in.height; ++y) {
    const Planes planes = planes_of_row(in, y, scratch.data());
    if (layout == Layout::kInterleaved && in.channels == 3) {
      look_up_interleaved(planes, width, table, out + (3 * width * y));
      continue;
    }
    for (ptrdiff_t channel = 0; channel < in.channels; ++channel) {
      T* const row = out + ((channel * in.height + y) * width);
      const bool computed =
          sizeof(T) == sizeof(float) && formulas != nullptr &&
          compute(planes[channel], width, formulas[channel], reinterpret_cast<float*>(row));
      if (!computed) look_up(planes[channel], width, table + (256 * channel), row);
    }
  }
}

void store_bytes(const PixelView& in, Layout layout, uint8_t* out) {
  const ptrdiff_t width = in.width;
  const Buffer scratch = Buffer::scratch(3 * width);
  const bool whole_pixels = layout == Layout::kInterleaved && in.channels == 3;
  for (int y = 0; y < in.height; ++y) {
    if (whole_pixels && in.interleaved()) {
      std::memcpy(out + (3 * width * y), in.at(0, y), 3 * width);
      continue;
    }
    const Planes planes = planes_of_row(in, y, scratch.data());
    if (whole_pixels) {
      interleave(planes, width, out + (3 * width * y));
      continue;
    }
    for (ptrdiff_t channel = 0; channel < in.channels; ++channel) {
      std::copy_n(planes[channel], width, out + ((channel * in.height + y) * width));
    }
  }
}

}  // namespace

void store_view(const PixelView& in, Layout layout, const ValueTable& table, void* out) {
  const auto store_as = [&]<typename T>(T /*type*/) HWY_ATTR {
    store_values(in, layout, static_cast<const T*>(table.values), table.formulas,
                 static_cast<T*>(out));
  };
  if (table.values == nullptr) {
    store_bytes(in, layout, static_cast<uint8_t*>(out));
  } else if (table.value_bytes == 1) {
    store_as(uint8_t{});
  } else if (table.value_bytes == 2) {
    store_as(uint16_t{});
  } else {
    store_as(uint32_t{});
  }
}

}  // namespace feedline::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline::kernels {

HWY_EXPORT(store_view);

void store(const PixelView& in, Layout layout, const ValueTable& table, void* out) {
  if (in.channels != 1 && in.channels != 3) throw std::logic_error("store needs 1 or 3 channels");
  HWY_DYNAMIC_DISPATCH(store_view)(in, layout, table, out);
}

Pixels packed(const PixelView& in, Layout layout) {
  const ptrdiff_t area = in.size().area();
  const bool planar = layout == Layout::kPlanar;
  const ptrdiff_t x_stride = planar ? 1 : in.channels;
  Buffer buffer(area * in.channels);
  store(in, layout, {}, buffer.data());
  const PixelView view{buffer.data(),       in.width,         in.height, in.channels, x_stride,
                       x_stride * in.width, planar ? area : 1};
  return {std::move(buffer), view};
}

}  // namespace feedline::kernels
#endif
