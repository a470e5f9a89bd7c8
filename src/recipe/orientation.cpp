#include "recipe/orientation.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "base/text.h"

namespace feedline::recipe {
namespace {

using namespace std::string_view_literals;

// 0 if the number is not wholly inside `text`.
size_t number_at(std::string_view text, size_t offset, size_t bytes, bool is_big_endian = true) {
  if (offset > text.size() || bytes > text.size() - offset) return 0;
  return (is_big_endian ? big_endian : little_endian)(text.substr(offset, bytes));
}

// 0 if the first directory is sound and has no such tag.
std::optional<int> tiff_orientation(std::string_view tiff) {
  constexpr size_t kEntryBytes = 12;
  constexpr size_t kOrientationTag = 0x0112;
  constexpr size_t kShortType = 3;
  constexpr std::array<size_t, 14> kTypeBytes{0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4};

  const bool is_big_endian = tiff.starts_with("MM\0*"sv);
  if (!is_big_endian && !tiff.starts_with("II*\0"sv)) return std::nullopt;
  const auto at = [&](size_t offset, size_t bytes) {
    return number_at(tiff, offset, bytes, is_big_endian);
  };
  const size_t first = at(4, 4) + 2;
  const size_t end = first + (at(first - 2, 2) * kEntryBytes);
  if (first < 10 || end > tiff.size()) return std::nullopt;

  int found = 0;
  for (size_t entry = first; entry < end; entry += kEntryBytes) {
    const size_t type = at(entry + 2, 2);
    if (type >= kTypeBytes.size()) return std::nullopt;
    const size_t bytes = kTypeBytes[type] * at(entry + 4, 4);
    // Pillow gives up at such an entry, and misses those behind it.
    if (bytes > 4 && at(entry + 8, 4) + bytes > tiff.size()) return std::nullopt;
    if (at(entry, 2) != kOrientationTag) continue;
    if (type != kShortType || bytes != 2) return std::nullopt;
    found = std::max(static_cast<int>(at(entry + 8, 2)), 1);
  }
  return found;
}

std::optional<int> jpeg_orientation(std::string_view file) {
  constexpr size_t kApp1 = 0xFFE1;
  constexpr size_t kStartOfScan = 0xFFDA;
  constexpr std::string_view kExif = "Exif\0\0"sv;

  std::optional<int> tagged;
  bool in_xmp = false;
  for (size_t offset = 2; number_at(file, offset, 2) != kStartOfScan;) {
    const size_t marker = number_at(file, offset, 2);
    const size_t length = number_at(file, offset + 2, 2);
    if (marker < 0xFFC0 || marker == 0xFFFF || length < 2) return std::nullopt;
    const std::string_view body = file.substr(offset + 4, length - 2);
    offset += 2 + length;
    if (marker != kApp1) continue;
    if (!body.starts_with(kExif)) {
      in_xmp |= body.find("tiff:Orientation") != std::string_view::npos;
      continue;
    }
    if (tagged) return std::nullopt;  // Pillow's releases differ on a second block.
    tagged = tiff_orientation(body.substr(kExif.size()));
    if (!tagged) return std::nullopt;
  }
  if (tagged && *tagged != 0) return tagged;
  return in_xmp ? std::nullopt : std::optional(1);
}

bool png_may_be_tagged(std::string_view file) {
  for (size_t offset = 8; offset + 8 <= file.size(); offset += 12 + number_at(file, offset, 4)) {
    const std::string_view type = file.substr(offset + 4, 4);
    if (type == "eXIf") return true;
    if (!type.ends_with("Xt")) continue;
    for (const std::string_view keyword : {"exif"sv, "xmp"sv, "XML:"sv, "Raw profile"sv}) {
      if (file.substr(offset + 8).starts_with(keyword)) return true;
    }
  }
  return false;
}

bool webp_may_be_tagged(std::string_view file) {
  constexpr size_t kExifOrXmpFlags = 0x0C;
  return file.substr(12).starts_with("VP8X") && (number_at(file, 20, 1) & kExifOrXmpFlags) != 0;
}

}  // namespace

std::optional<int> read_orientation(Bytes file) {
  const std::string_view text = text_of(file);
  if (text.starts_with("\xFF\xD8")) return jpeg_orientation(text);
  if (text.starts_with("\x89PNG") && !png_may_be_tagged(text)) return 1;
  if (text.starts_with("RIFF") && text.size() > 20 && !webp_may_be_tagged(text)) return 1;
  return std::nullopt;
}

image::Plan upright_rgb(Size size, int channels, int orientation) {
  using enum image::Transposition;
  constexpr std::array kTurns{kFlipLeftRight, kRotate180,  kFlipTopBottom, kTranspose,
                              kRotate270,     kTransverse, kRotate90};
  image::Plan plan = image::Plan(size, channels).then(image::Convert{3});
  if (orientation < 2 || orientation > 8) return plan;
  return plan.then(image::Transpose{kTurns[orientation - 2]});
}

}  // namespace feedline::recipe
