#include "scan/header.h"

#include <webp/decode.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "base/error.h"
#include "base/text.h"
#include "image/jpeg/source.h"
#include "image/open.h"
#include "image/png.h"
#include "image/webp.h"
#include "recipe/orientation.h"

namespace feedline::scan {
namespace {

using namespace std::string_view_literals;

// A page holds most headers. Previews and colour profiles make the others longer.
constexpr size_t kFirstHeadBytes = 4096;
constexpr size_t kHeadGrowth = 8;
// Up to this size, the whole file costs less than a second read.
constexpr size_t kSmallFileBytes = 16 << 10;
constexpr std::string_view kJpegEnd = "\xFF\xD9";
constexpr std::string_view kPngEnd = "\0\0\0\0IEND\xAE\x42\x60\x82"sv;

// What the first bytes of a file say. With no header, `is_short` tells whether more bytes may help.
struct Start {
  std::optional<Header> header;
  bool is_short = false;
};

constexpr Start kShortStart{std::nullopt, true};

Start jpeg_start(std::string_view head) {
  constexpr std::array kModes{""sv, "L"sv, ""sv, "RGB"sv, "CMYK"sv};
  Header header{"JPEG", {}, {}};
  for (size_t at = 2; at + 4 <= head.size();) {
    const uint64_t marker = big_endian(head.substr(at, 2));
    const size_t length = big_endian(head.substr(at + 2, 2));
    if (marker < 0xFFC0 || marker == 0xFFFF || length < 2) return {};
    if (at + 2 + length > head.size()) break;
    if (marker == 0xFFDA) return {header};
    const std::string_view body = head.substr(at + 4, length - 2);
    at += 2 + length;
    // It may hold several pictures, and Pillow then calls it MPO.
    if (marker == 0xFFE2 && body.starts_with("MPF\0"sv)) return {};
    if (marker > 0xFFC2) continue;
    if (body.size() < 6 || body[0] != 8 || big_endian(body.substr(5, 1)) >= kModes.size())
      return {};
    header.mode = kModes[big_endian(body.substr(5, 1))];
    header.size = {static_cast<int>(big_endian(body.substr(3, 2))),
                   static_cast<int>(big_endian(body.substr(1, 2)))};
  }
  return kShortStart;
}

// Empty where Pillow's releases differ, as they do for 16-bit gray.
std::string_view png_mode(int bits, int colour_type) {
  const bool few_bits = bits == 1 || bits == 2 || bits == 4 || bits == 8;
  if (colour_type == 0 && few_bits) return bits == 1 ? "1" : "L";
  if (colour_type == 3 && few_bits) return "P";
  if (colour_type == 4 && bits == 8) return "LA";
  if (bits != 8 && bits != 16) return {};
  if (colour_type == 2) return "RGB";
  return colour_type == 6 ? "RGBA" : "";
}

// Pillow refuses a wrong checksum in any chunk ahead of the pixels.
Start png_start(std::string_view head) {
  for (size_t at = 8; at + 8 <= head.size();) {
    const std::string_view name = head.substr(at + 4, 4);
    const size_t length = big_endian(head.substr(at, 4));
    if (name == "acTL" || name == "IEND" || (at == 8 && (name != "IHDR" || length != 13)))
      return {};
    if (name == "IDAT") {
      if (head[26] != 0 || head[27] != 0) return {};
      return {
          Header{"PNG", png_mode(head[24], head[25]), image::png::declared_size(bytes_of(head))}};
    }
    if (at + 12 + length > head.size()) break;
    const Bytes covered = bytes_of(head.substr(at + 4, 4 + length));
    if (::crc32_z(0, covered.data(), covered.size()) != big_endian(head.substr(at + 8 + length, 4)))
      return {};
    at += 12 + length;
  }
  return kShortStart;
}

Start webp_start(Bytes head) {
  WebPBitstreamFeatures features{};
  const VP8StatusCode status = WebPGetFeatures(head.data(), head.size(), &features);
  if (status == VP8_STATUS_NOT_ENOUGH_DATA) return kShortStart;
  if (status != VP8_STATUS_OK || features.has_animation != 0) return {};
  return {
      Header{"WEBP", features.has_alpha != 0 ? "RGBA" : "RGB", {features.width, features.height}}};
}

Start read_start(Bytes head, uint64_t size_bytes, int64_t most_pixels) {
  Start start;
  if (image::jpeg::matches(head)) start = jpeg_start(text_of(head));
  if (image::png::matches(head)) start = png_start(text_of(head));
  if (image::webp::matches(head)) start = webp_start(head);
  if (!start.header) return start;
  Header& header = *start.header;
  const std::optional<int> orientation = recipe::read_orientation(head);
  const int64_t pixels = header.size.area();
  if (!orientation || header.mode.empty() || pixels == 0 || pixels > most_pixels) return {};
  header.orientation = *orientation <= 8 ? *orientation : 1;
  header.size_bytes = size_bytes;
  return start;
}

Buffer read_stretch(const io::Object& file, uint64_t offset, size_t size) {
  Buffer bytes = Buffer::scratch(size);
  bytes.shrink(file.read_at(offset, {bytes.data(), size}));
  return bytes;
}

bool ends_well(const io::Object& file, const Header& header, Bytes head) {
  if (header.format == "WEBP") {
    return little_endian(text_of(head.subspan(4, 4))) + 8 == file.size();
  }
  const std::string_view end = header.format == "JPEG" ? kJpegEnd : kPngEnd;
  return text_of(read_stretch(file, file.size() - end.size(), end.size()).bytes()) == end;
}

// None also where only the rest of the file can tell, as when something follows the image.
std::optional<Header> header_from_ends(const io::Object& file, int64_t most_pixels) {
  for (size_t wanted = kFirstHeadBytes; wanted < file.size(); wanted *= kHeadGrowth) {
    const Buffer head = read_stretch(file, 0, wanted);
    const Start start = read_start(head.bytes(), file.size(), most_pixels);
    if (start.header && ends_well(file, *start.header, head.bytes())) return start.header;
    if (!start.is_short) break;
  }
  return std::nullopt;
}

}  // namespace

bool may_be_plain(Bytes head) {
  return image::jpeg::matches(head) || image::png::matches(head) || image::webp::matches(head);
}

std::optional<Header> plain_header(Bytes file, Check check, int64_t most_pixels) {
  const std::optional<Header> header = read_start(file, file.size(), most_pixels).header;
  if (!header) return std::nullopt;
  try {
    if (header->format == "JPEG" && check != Check::kPixels) {
      image::jpeg::check_structure(file);
      return header;
    }
    const auto source = image::open(Buffer::copy_of(file), most_pixels);
    if (check == Check::kPixels) {
      std::ignore = source->decode({0, 0, source->size().width, source->size().height}, 1);
    }
    return header;
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::optional<Header> plain_header(const io::Object& file, Check check, int64_t most_pixels) {
  if (file.size() > image::kMostFileBytes) return std::nullopt;
  if (check == Check::kHeaders && file.size() > kSmallFileBytes) {
    if (const auto header = header_from_ends(file, most_pixels)) return header;
  }
  return plain_header(read_stretch(file, 0, file.size()).bytes(), check, most_pixels);
}

}  // namespace feedline::scan
