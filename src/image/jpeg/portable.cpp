#include "image/jpeg/portable.h"

namespace feedline::image::jpeg {

std::optional<Buffer> portable_copy(Bytes file) {
  constexpr uint8_t kBaselineFrame = 0xC0;
  constexpr uint8_t kProgressiveFrame = 0xC2;
  constexpr uint8_t kScan = 0xDA;
  constexpr uint8_t kExif = 0xE1;
  constexpr uint8_t kAdobe = 0xEE;
  constexpr uint8_t kComment = 0xFE;
  constexpr uint8_t kAdobeYCbCr = 1;

  Buffer copy = Buffer::copy_of(file);
  int components = 0;
  bool is_rgb = false;
  for (size_t at = 2; at + 4 <= file.size() && file[at] == 0xFF;) {
    const uint8_t marker = file[at + 1];
    const size_t length = (size_t{file[at + 2]} << 8U) | file[at + 3];
    if (marker == kScan && (components == 1 || (components == 3 && !is_rgb))) return copy;
    if (marker == kScan || marker == 0xFF || length < 2 || at + 2 + length > file.size()) break;
    const Bytes body = file.subspan(at + 4, length - 2);
    if (marker >= kBaselineFrame && marker <= kProgressiveFrame && body.size() > 6) {
      components = body[5];
      is_rgb |= body[6] == 'R';
    }
    if (marker == kAdobe && body.size() > 11) is_rgb |= body[11] != kAdobeYCbCr;
    if (marker == kExif) copy.data()[at + 1] = kComment;
    at += 2 + length;
  }
  return std::nullopt;
}

}  // namespace feedline::image::jpeg
