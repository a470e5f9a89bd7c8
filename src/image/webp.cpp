#include "image/webp.h"

#include <webp/decode.h>
#include <webp/demux.h>

#include <cstring>
#include <optional>
#include <utility>

#include "base/error.h"

namespace feedline::image::webp {
namespace {

std::optional<WebPBitstreamFeatures> features_of(Bytes head) {
  WebPBitstreamFeatures features{};
  if (WebPGetFeatures(head.data(), head.size(), &features) != VP8_STATUS_OK) return std::nullopt;
  return features;
}

class WebpSource final : public Source {
 public:
  WebpSource(Buffer encoded, Size size) : Source(size, 3), encoded_(std::move(encoded)) {}

  // Always the whole image: damage below a crop must not pass unnoticed.
  [[nodiscard]] Pixels decode(const Rect& region, int /*reduction*/) const override {
    Pixels pixels = Pixels::allocate(size(), 3, Layout::kInterleaved);
    if (WebPDecodeRGBInto(encoded_.data(), encoded_.size(), pixels.buffer.data(),
                          pixels.buffer.size(),
                          static_cast<int>(pixels.view.y_stride)) == nullptr) {
      throw Declined("the WebP is damaged");
    }
    pixels.view = pixels.view.cropped(region);
    return pixels;
  }

 private:
  Buffer encoded_;
};

}  // namespace

bool matches(Bytes head) {
  return head.size() >= 12 && std::memcmp(head.data(), "RIFF", 4) == 0 &&
         std::memcmp(&head[8], "WEBP", 4) == 0;
}

Size declared_size(Bytes head) {
  const auto features = features_of(head);
  return features ? Size{features->width, features->height} : Size{};
}

std::unique_ptr<Source> open(Buffer encoded) {
  const auto features = features_of(encoded.bytes());
  if (!features) throw Declined("the WebP has no valid header");
  if (features->has_animation != 0) throw Declined("an animated WebP");
  // The decoder alone overlooks damage to the container.
  const WebPData data{encoded.data(), encoded.size()};
  WebPDemuxer* const container = WebPDemux(&data);
  if (container == nullptr) throw Declined("the WebP is damaged");
  WebPDemuxDelete(container);
  return std::make_unique<WebpSource>(std::move(encoded), Size{features->width, features->height});
}

}  // namespace feedline::image::webp
