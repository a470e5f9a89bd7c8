#include "kernels/markers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/markers.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace feedline::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

size_t first_marker(const uint8_t* data, size_t size) {
  const hn::CappedTag<uint8_t, 64> d;
  const size_t lanes = hn::Lanes(d);
  size_t i = 0;
  for (; i + lanes < size; i += lanes) {
    const auto escape = hn::Eq(hn::LoadU(d, data + i), hn::Set(d, 0xFF));
    const auto stuffing = hn::Eq(hn::LoadU(d, data + i + 1), hn::Zero(d));
    if (!hn::AllFalse(d, hn::AndNot(stuffing, escape))) break;
  }
  for (; i + 1 < size; ++i) {
    if (data[i] == 0xFF && data[i + 1] != 0) return i;
  }
  return size;
}

size_t copy_unstuffed(const uint8_t* data, size_t size, uint8_t* out) {
  const hn::CappedTag<uint8_t, 64> d;
  const size_t lanes = hn::Lanes(d);
  size_t i = 0;
  size_t count = 0;
  while (i + lanes <= size) {
    const auto bytes = hn::LoadU(d, data + i);
    hn::StoreU(bytes, d, out + count);
    const auto escapes = hn::Eq(bytes, hn::Set(d, 0xFF));
    if (HWY_LIKELY(hn::AllFalse(d, escapes))) {
      i += lanes;
      count += lanes;
    } else {
      const auto kept = static_cast<size_t>(hn::FindFirstTrue(d, escapes)) + 1;
      i += kept + 1;
      count += kept;
    }
  }
  for (; i < size; i += data[i] == 0xFF ? 2 : 1) out[count++] = data[i];
  return count;
}

}  // namespace feedline::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline::kernels {

HWY_EXPORT(first_marker);
HWY_EXPORT(copy_unstuffed);

size_t find_marker(Bytes data) {
  return HWY_DYNAMIC_DISPATCH(first_marker)(data.data(), data.size());
}

size_t unstuff(Bytes data, uint8_t* out) {
  return HWY_DYNAMIC_DISPATCH(copy_unstuffed)(data.data(), data.size(), out);
}

}  // namespace feedline::kernels
#endif
