#include "image/jpeg/source.h"

#include <algorithm>
#include <array>
#include <csetjmp>
#include <optional>
#include <string>
#include <utility>

#include "base/error.h"
#include "image/jpeg/entropy.h"
#include "image/jpeg/libjpeg.h"
#include "kernels/colour.h"

namespace feedline::image::jpeg {
namespace {

// One decode. libjpeg reports a failure by longjmp, so it is called only inside guarded().
class Decompressor {
 public:
  Decompressor(Bytes file, const Structure& structure) : file_(file), structure_(structure) {
    jpeg_.err = jpeg_std_error(&errors_);
    jpeg_.client_data = this;
    errors_.error_exit = [](j_common_ptr jpeg) { of(jpeg->client_data).fail(); };
    // A warning means that libjpeg is about to guess. Pillow's copy of it should do the guessing.
    errors_.emit_message = [](j_common_ptr jpeg, int level) {
      if (level < 0) of(jpeg->client_data).fail();
    };
  }
  Decompressor(const Decompressor&) = delete;
  Decompressor& operator=(const Decompressor&) = delete;
  ~Decompressor() { jpeg_destroy_decompress(&jpeg_); }

  Pixels decode(const Rect& region, int reduction) {
    guarded([&] { start(reduction); });
    Rect decoded = with_margin(region);
    guarded([&] { crop(decoded); });
    take_over_entropy(decoded, reduction);
    Pixels pixels = Pixels::allocate(decoded.size(), jpeg_.output_components, Layout::kInterleaved);
    guarded([&] { read_rows(decoded.top, pixels.view); });
    pixels.view = pixels.view.cropped(region.moved(-decoded.left, -decoded.top));
    return pixels;
  }

 private:
  static Decompressor& of(void* client_data) { return *static_cast<Decompressor*>(client_data); }

  [[noreturn]] void fail() {
    errors_.format_message(reinterpret_cast<j_common_ptr>(&jpeg_), message_.data());
    std::longjmp(escape_, 1);
  }

  // `calls` must hold no object with a destructor, because longjmp would skip it.
  template <typename Calls>
  void guarded(const Calls& calls) {
    if (setjmp(escape_) != 0) {
      throw Declined(message_[0] != 0 ? message_.data() : "the JPEG's coded data is damaged");
    }
    calls();
  }

  void start(int reduction) {
    jpeg_create_decompress(&jpeg_);
    jpeg_mem_src(&jpeg_, file_.data(), file_.size());
    jpeg_read_header(&jpeg_, TRUE);
    jpeg_.scale_num = 1;
    jpeg_.scale_denom = reduction;
    jpeg_start_decompress(&jpeg_);
  }

  // Chroma is interpolated from its neighbours, and libjpeg takes a crop's edge for the image's.
  // It also changes its method when fewer than three chroma samples remain in a row.
  [[nodiscard]] Rect with_margin(const Rect& region) const {
    const int margin = jpeg_.max_h_samp_factor == 1 ? 0 : 3 * jpeg_.max_h_samp_factor;
    return {std::max(region.left - margin, 0), region.top,
            std::min(region.right + margin, static_cast<int>(jpeg_.output_width)), region.bottom};
  }

  // Moves `wanted.left` back to a unit's edge.
  void crop(Rect& wanted) {
    auto left = static_cast<JDIMENSION>(wanted.left);
    auto width = static_cast<JDIMENSION>(wanted.width());
    jpeg_crop_scanline(&jpeg_, &left, &width);
    wanted.left = static_cast<int>(left);
  }

  void take_over_entropy([[maybe_unused]] const Rect& decoded, [[maybe_unused]] int reduction) {
#ifdef FEEDLINE_HAS_JPEGINT
    if (structure_.intervals.empty()) return;
    const bool alone = jpeg_.comps_in_scan == 1;
    const int unit_width = (alone ? 1 : jpeg_.max_h_samp_factor) * DCTSIZE / reduction;
    const int unit_height = (alone ? 1 : jpeg_.max_v_samp_factor) * DCTSIZE / reduction;
    // The row of units above the region feeds the interpolation of chroma.
    const Rect wanted{decoded.left / unit_width, (decoded.top / unit_height) - 1,
                      divide_up(decoded.right, unit_width), divide_up(decoded.bottom, unit_height)};
    entropy_.emplace(jpeg_, file_, structure_.intervals, wanted);
    jpeg_.entropy->decode_mcu = [](j_decompress_ptr jpeg, JBLOCKROW* blocks) -> boolean {
      Decompressor& self = of(jpeg->client_data);
      if (!self.entropy_ || !self.entropy_->next(blocks)) std::longjmp(self.escape_, 1);
      return TRUE;
    };
#endif
  }

  void read_rows(int top, const PixelView& out) {
    if (top > 0) jpeg_skip_scanlines(&jpeg_, top);
    std::array<JSAMPROW, 16> rows{};
    for (int y = 0; y < out.height;) {
      const int count = std::min(static_cast<int>(rows.size()), out.height - y);
      for (int i = 0; i < count; ++i) rows[i] = out.at(0, y + i);
      const JDIMENSION done = jpeg_read_scanlines(&jpeg_, rows.data(), count);
      if (done == 0) std::longjmp(escape_, 1);
      y += static_cast<int>(done);
    }
  }

  Bytes file_;
  const Structure& structure_;
  jpeg_decompress_struct jpeg_{};
  jpeg_error_mgr errors_{};
  std::jmp_buf escape_{};
  std::array<char, JMSG_LENGTH_MAX> message_{};
  std::optional<EntropyDecoder> entropy_;
};

}  // namespace

JpegSource::JpegSource(Buffer encoded, Structure structure)
    : Source(structure.size, structure.components == 1 ? 1 : 3),
      encoded_(std::move(encoded)),
      structure_(std::move(structure)) {}

Pixels JpegSource::decode(const Rect& region, int reduction) const {
  // On the heap: its tables are too large for a small thread's stack.
  Pixels pixels = std::make_unique<Decompressor>(encoded(), structure_)->decode(region, reduction);
  if (structure_.components == 4) return kernels::inverted_cmyk_to_rgb(pixels.view);
  return pixels;
}

bool matches(Bytes head) {
  return head.size() >= 3 && head[0] == 0xFF && head[1] == 0xD8 && head[2] == 0xFF;
}

std::unique_ptr<Source> open(Buffer encoded) {
  Structure structure = check_structure(encoded.bytes());
  return std::make_unique<JpegSource>(std::move(encoded), std::move(structure));
}

}  // namespace feedline::image::jpeg
