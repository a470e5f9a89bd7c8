#pragma once

#include <cstdint>
#include <memory>

#include "base/pixels.h"

namespace feedline::image {

// An image whose size is known and whose pixels may not exist yet. Immutable, so threads share it
// without a lock.
class Source {
 public:
  Source(Size size, int channels) : size_(size), channels_(channels) {}
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  [[nodiscard]] Size size() const { return size_; }
  // 1 for gray, 3 for RGB.
  [[nodiscard]] int channels() const { return channels_; }
  // The largest `reduction` that decode() accepts.
  [[nodiscard]] virtual int most_reduction() const { return 1; }

  // Whether a few rows cost just their share of the whole.
  [[nodiscard]] virtual bool decodes_in_bands() const { return false; }

  // The pixels of `region`, a non-empty part of the image shrunk by `reduction`, a power of two.
  // The result may borrow from this source. Throws Declined if the data is damaged.
  [[nodiscard]] virtual Pixels decode(const Rect& region, int reduction) const = 0;

 private:
  Size size_;
  int channels_;
};

// Pixels that exist already.
class DecodedSource final : public Source {
 public:
  // `pixels` must own its memory.
  explicit DecodedSource(Pixels pixels);

  // From dense, interleaved samples.
  static std::unique_ptr<DecodedSource> copy_of(Bytes samples, Size size, int channels);
  // For an image that feeds several crops.
  static std::unique_ptr<DecodedSource> of(const Source& source);

  [[nodiscard]] Pixels decode(const Rect& region, int reduction) const override;

 private:
  Pixels pixels_;
};

// Throws TooLarge.
void check_pixel_limit(Size size, int64_t max_pixels);

}  // namespace feedline::image
