#include "image/source.h"

#include <stdexcept>
#include <string>
#include <utility>

#include "base/error.h"
#include "kernels/store.h"
#include "record/recorder.h"

namespace feedline::image {

DecodedSource::DecodedSource(Pixels pixels)
    : Source(pixels.view.size(), pixels.view.channels), pixels_(std::move(pixels)) {}

std::unique_ptr<DecodedSource> DecodedSource::copy_of(Bytes samples, Size size, int channels) {
  if (size.width < 1 || size.height < 1 || (channels != 1 && channels != 3) ||
      std::cmp_not_equal(samples.size(), static_cast<uint64_t>(size.area()) * channels)) {
    throw std::invalid_argument("the samples do not match the size and channels");
  }
  Buffer buffer = Buffer::copy_of(samples);
  const PixelView view{buffer.data(),
                       size.width,
                       size.height,
                       channels,
                       channels,
                       ptrdiff_t{size.width} * channels,
                       1};
  return std::make_unique<DecodedSource>(Pixels{std::move(buffer), view});
}

std::unique_ptr<DecodedSource> DecodedSource::of(const Source& source) {
  const record::Span span(record::Kind::kDecode);
  const Pixels whole = source.decode(Rect::of(source.size()), 1);
  // Copied, because a scratch buffer may be far larger than its pixels, and these may be kept.
  return std::make_unique<DecodedSource>(kernels::packed(whole.view, Layout::kInterleaved));
}

Pixels DecodedSource::decode(const Rect& region, int /*reduction*/) const {
  return {Buffer(), pixels_.view.cropped(region)};
}

void check_pixel_limit(Size size, int64_t max_pixels) {
  if (size.area() <= max_pixels) return;
  throw TooLarge("its header says " + std::to_string(size.width) + " x " +
                 std::to_string(size.height) + " pixels, which is past the limit of " +
                 std::to_string(max_pixels) + ". Raise max_pixels if you trust the file");
}

}  // namespace feedline::image
