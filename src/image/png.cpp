#include "image/png.h"

#include <png.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <new>
#include <string>
#include <string_view>
#include <utility>

#include "base/error.h"

namespace feedline::image::png {
namespace {

constexpr size_t kSignatureBytes = 8;
constexpr size_t kChunkOverheadBytes = 12;
constexpr size_t kColourTypeOffset = 25;

// One decode. libpng reports a failure by longjmp, so it is called only inside guarded().
class Reader {
 public:
  explicit Reader(Bytes file)
      : rest_(file),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, on_error,
                                    [](png_structp, png_const_charp) {})),
        info_(png_create_info_struct(png_)) {}
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader() { png_destroy_read_struct(&png_, &info_, nullptr); }

  // Always the whole image: damage below a crop must not pass unnoticed.
  Pixels decode(Size size) {
    if (info_ == nullptr) throw std::bad_alloc();
    int passes = 0;
    guarded([&] { passes = start(); });
    Pixels pixels = Pixels::allocate(size, png_get_channels(png_, info_), Layout::kInterleaved);
    guarded([&] {
      for (int pass = 0; pass < passes; ++pass) {
        for (int y = 0; y < size.height; ++y) png_read_row(png_, pixels.view.at(0, y), nullptr);
      }
    });
    if (png_get_color_type(png_, info_) == PNG_COLOR_TYPE_PALETTE) return paint(pixels.view);
    return pixels;
  }

 private:
  [[noreturn]] static void on_error(png_structp png, png_const_charp message) {
    auto& text = static_cast<Reader*>(png_get_error_ptr(png))->message_;
    std::string_view(message).copy(text.data(), text.size() - 1);
    png_longjmp(png, 1);
  }

  static void on_read(png_structp png, png_bytep out, size_t count) {
    Bytes& rest = static_cast<Reader*>(png_get_io_ptr(png))->rest_;
    if (count > rest.size()) png_error(png, "the file is truncated");
    std::memcpy(out, rest.data(), count);
    rest = rest.subspan(count);
  }

  // `calls` must hold no object with a destructor, because longjmp would skip it.
  template <typename Calls>
  void guarded(const Calls& calls) {
    if (setjmp(png_jmpbuf(png_)) != 0) throw Declined(std::string("PNG: ") + message_.data());
    calls();
  }

  // Returns the number of passes.
  int start() {
    png_set_read_fn(png_, this, on_read);
    // Text and colour profiles change no pixel, and may inflate to any size.
    png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    png_set_crc_action(png_, PNG_CRC_ERROR_QUIT, PNG_CRC_ERROR_QUIT);
    png_read_info(png_, info_);
    png_set_strip_16(png_);
    png_set_strip_alpha(png_);
    if (png_get_color_type(png_, info_) == PNG_COLOR_TYPE_GRAY) {
      png_set_expand_gray_1_2_4_to_8(png_);
    } else {
      png_set_packing(png_);
    }
    const int passes = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);
    return passes;
  }

  [[nodiscard]] Pixels paint(const PixelView& indexes) const {
    png_colorp palette = nullptr;
    int colours = 0;
    png_get_PLTE(png_, info_, &palette, &colours);
    Pixels out = Pixels::allocate(indexes.size(), 3, Layout::kInterleaved);
    for (int y = 0; y < indexes.height; ++y) {
      uint8_t* to = out.view.at(0, y);
      for (const uint8_t index : Bytes(indexes.at(0, y), indexes.width)) {
        // Pillow's colour for such an index differs from release to release.
        if (index >= colours) throw Declined("a PNG index is outside its palette");
        *to++ = palette[index].red;
        *to++ = palette[index].green;
        *to++ = palette[index].blue;
      }
    }
    return out;
  }

  Bytes rest_;
  std::array<char, 128> message_{};
  png_structp png_;
  png_infop info_;
};

class PngSource final : public Source {
 public:
  PngSource(Buffer encoded, Size size, int channels)
      : Source(size, channels), encoded_(std::move(encoded)) {}

  [[nodiscard]] Pixels decode(const Rect& region, int /*reduction*/) const override {
    Pixels pixels = Reader(encoded_.bytes()).decode(size());
    pixels.view = pixels.view.cropped(region);
    return pixels;
  }

 private:
  Buffer encoded_;
};

std::string_view chunk_name(Bytes chunk) {
  return {reinterpret_cast<const char*>(chunk.data()) + 4, 4};
}

void check_chunks(Bytes file) {
  for (Bytes rest = file.subspan(kSignatureBytes); rest.size() >= kChunkOverheadBytes;) {
    const size_t length = png_get_uint_32(rest.data()) + kChunkOverheadBytes;
    if (chunk_name(rest) == "IEND") return;
    if (chunk_name(rest) == "acTL") throw Declined("an animated PNG");
    rest = rest.subspan(std::min(length, rest.size()));
  }
  throw Declined("the PNG is truncated");
}

}  // namespace

bool matches(Bytes head) {
  return head.size() >= kSignatureBytes && png_sig_cmp(head.data(), 0, kSignatureBytes) == 0;
}

Size declared_size(Bytes head) {
  if (head.size() <= kColourTypeOffset || chunk_name(head.subspan(kSignatureBytes)) != "IHDR") {
    return {};
  }
  const auto side = [&](size_t offset) {
    return static_cast<int>(std::min<uint32_t>(png_get_uint_32(&head[offset]), INT32_MAX));
  };
  return {side(16), side(20)};
}

std::unique_ptr<Source> open(Buffer encoded) {
  const Size size = declared_size(encoded.bytes());
  if (size.area() == 0) throw Declined("the PNG has no valid header");
  check_chunks(encoded.bytes());
  const bool colour = (encoded.data()[kColourTypeOffset] & PNG_COLOR_MASK_COLOR) != 0;
  return std::make_unique<PngSource>(std::move(encoded), size, colour ? 3 : 1);
}

}  // namespace feedline::image::png
