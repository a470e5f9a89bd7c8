#include "kernels/float_resample.h"

#include <algorithm>
#include <array>
#include <utility>

#include "kernels/remap.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/float_resample.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace feedline::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<float, 16>;
constexpr int kLanes = hn::MaxLanes(Floats());
using Sums = std::array<float, kLanes>;

HWY_INLINE hn::Vec<Floats> load(const float* in) {
  return hn::LoadU(Floats(), in);
}

HWY_INLINE hn::Vec<Floats> load(const uint8_t* in) {
  const auto samples = hn::LoadU(hn::Rebind<uint8_t, Floats>(), in);
  return hn::ConvertTo(Floats(), hn::PromoteTo(hn::Rebind<int32_t, Floats>(), samples));
}

// The weighted sums down the columns that start at `in`.
template <typename Sample>
HWY_INLINE void weigh(const Sample* in, ptrdiff_t stride, const FloatTaps& taps, float* out) {
  const Floats f;
  auto sum = hn::Zero(f);
  in += taps.first * stride;
  int i = 0;
  for (; i < taps.first_fused; ++i) {
    sum = hn::Add(sum, hn::Mul(hn::Set(f, taps.weights[i]), load(in + (i * stride))));
  }
  for (; i < std::ssize(taps.weights); ++i) {
    sum = hn::MulAdd(hn::Set(f, taps.weights[i]), load(in + (i * stride)), sum);
  }
  hn::StoreU(sum, f, out);
}

// Each row of `columns` is a column of the image, so both passes sum downwards.
void resample_plane(const PixelView& columns, const FloatAxis& across, const FloatAxis& down,
                    float* out) {
  const ptrdiff_t width = std::ssize(across);
  const auto stride = round_up<ptrdiff_t>(width, kLanes);
  const int height = columns.width;
  std::vector<float> narrowed(stride * round_up(height, kLanes));
  Sums sums{};
  for (int y = 0; y < height; y += kLanes) {
    for (ptrdiff_t x = 0; x < width; ++x) {
      weigh(columns.data + y, columns.y_stride, across[x], sums.data());
      for (int lane = 0; lane < kLanes; ++lane) narrowed[((y + lane) * stride) + x] = sums[lane];
    }
  }
  std::vector<float> row(stride);
  for (const FloatTaps& taps : down) {
    for (ptrdiff_t x = 0; x < width; x += kLanes) weigh(&narrowed[x], stride, taps, &row[x]);
    out = std::copy_n(row.begin(), width, out);
  }
}

}  // namespace
}  // namespace feedline::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline::kernels {

HWY_EXPORT(resample_plane);

void resample_to_floats(Pixels in, const FloatAxis& across, const FloatAxis& down, float* out) {
  const Pixels columns = transpose(as_planar(std::move(in)).view);
  for (int channel = 0; channel < columns.view.channels; ++channel) {
    float* const plane = out + (channel * across.size() * down.size());
    HWY_DYNAMIC_DISPATCH(resample_plane)(columns.view.plane(channel), across, down, plane);
  }
}

}  // namespace feedline::kernels
#endif
