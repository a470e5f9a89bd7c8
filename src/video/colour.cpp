#include "video/colour.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <random>

#include "kernels/yuv.h"

namespace feedline::video {
namespace {

constexpr int kMatrices = 32;

kernels::YuvMatrix matrix_of(const Raster& raster) {
  const auto [red_v, blue_u, green_u, green_v] = backend().coefficients(raster.matrix);
  const auto factor = [](int64_t fixed) { return static_cast<int16_t>((fixed + 4) >> 3); };
  const auto chroma = [&](int64_t fixed) {
    return factor(raster.full_range ? fixed * 224 / 255 : fixed);
  };
  return {.luma_offset = static_cast<int16_t>(raster.full_range ? 0 : 16 << 3),
          .luma = factor(raster.full_range ? 1 << 16 : (255 << 16) / 219),
          .red_from_v = chroma(red_v),
          .green_from_u = chroma(-green_u),
          .green_from_v = chroma(-green_v),
          .blue_from_u = chroma(blue_u)};
}

bool agrees_with_swscale(Raster trial) {
  constexpr int kSide = 64;
  const Buffer noise(size_t{3} * kSide * kSide);
  std::ranges::generate(std::span(noise.data(), noise.size()), std::minstd_rand());
  trial.size = {kSide, kSide};
  for (ptrdiff_t plane = 0; plane < 3; ++plane) {
    trial.planes[plane] = {noise.data() + (plane * kSide * kSide), kSide};
  }
  const Pixels ours = own_rgb(trial);
  const Pixels theirs = Pixels::allocate(trial.size, 3, Layout::kInterleaved);
  backend().scaler()->to_rgb(trial, Scaling::kBicubic, theirs.view);
  for (int at = 0; at < 3 * kSide * kSide; ++at) {
    const int x = at % kSide;
    const int y = at / kSide % kSide;
    const int channel = at / kSide / kSide;
    if (*ours.view.at(x, y, channel) != *theirs.view.at(x, y, channel)) return false;
  }
  return true;
}

}  // namespace

bool own_rgb_takes(const Raster& raster) {
  const PixelFormat& format = raster.format;
  return format.planar_yuv && format.bits <= 16 && format.chroma_shift_x <= 1 &&
         format.chroma_shift_y <= format.chroma_shift_x && raster.size.width % 2 == 0 &&
         raster.size.height % 2 == 0;
}

bool own_rgb_is_exact(const Raster& raster) {
  if (!own_rgb_takes(raster) || raster.format.bits != 8 || raster.format.chroma_shift_x == 0 ||
      raster.matrix < 0 || raster.matrix >= kMatrices) {
    return false;
  }
  enum class Verdict : uint8_t { kUntried, kSame, kOther };
  static std::array<std::atomic<Verdict>, size_t{4} * kMatrices> verdicts{};
  std::atomic<Verdict>& verdict =
      verdicts[(4 * raster.matrix) + (raster.full_range ? 2 : 0) + raster.format.chroma_shift_y];
  if (verdict == Verdict::kUntried) {
    verdict = agrees_with_swscale(raster) ? Verdict::kSame : Verdict::kOther;
  }
  return verdict == Verdict::kSame;
}

Pixels own_rgb(const Raster& raster) {
  kernels::YuvPlanes planes{.paired_columns = raster.format.chroma_shift_x == 1,
                            .paired_rows = raster.format.chroma_shift_y == 1};
  for (int plane = 0; plane < 3; ++plane) {
    planes.data[plane] = raster.planes[plane].data;
    planes.strides[plane] = raster.planes[plane].stride;
  }
  Pixels out = Pixels::allocate(raster.size, 3, Layout::kPlanar);
  kernels::yuv_to_rgb(planes, matrix_of(raster), out.view);
  return out;
}

}  // namespace feedline::video
