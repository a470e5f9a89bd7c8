#include "video/container.h"

#include <algorithm>
#include <array>
#include <bit>
#include <string_view>

#include "base/text.h"
#include "dataset/content.h"
#include "io/window.h"

namespace feedline::video {
namespace {

using std::string_view_literals::operator""sv;

// Bytes past the end read as none.
class Outline {
 public:
  explicit Outline(const io::Object& stored)
      : size_(stored.size()),
        window_(
            [&stored](uint64_t at, std::span<uint8_t> into) { return stored.read_at(at, into); },
            size_) {}

  [[nodiscard]] uint64_t size() const { return size_; }

  std::string_view text(uint64_t at, size_t count) {
    return at < size_ ? text_of(window_.view(at, count)) : std::string_view();
  }
  uint64_t big_endian(uint64_t at, size_t count) { return feedline::big_endian(text(at, count)); }
  uint64_t little_endian(uint64_t at, size_t count) {
    return __builtin_bswap64(big_endian(at, count)) >> (64 - (8 * count));
  }
  // The end of `count` bytes that a header has promised.
  [[nodiscard]] uint64_t promised(uint64_t at, uint64_t count) const {
    if (at <= size_ && count <= size_ - at) return at + count;
    throw BadData("it is truncated: it ends after " + std::to_string(size_) +
                  " bytes, and its headers promise " +
                  std::to_string(at + std::min(count, UINT64_MAX - at)) +
                  " or more. Fetch it again");
  }

 private:
  uint64_t size_;
  io::Window window_;
};

std::vector<ByteRange> media_boxes(Outline& file) {
  std::vector<ByteRange> payloads;
  for (uint64_t at = 0; file.size() - at >= 8;) {
    const std::string type(file.text(at + 4, 4));
    uint64_t size = file.big_endian(at, 4);
    const uint64_t header = size == 1 ? 16 : 8;
    if (size == 1) size = file.big_endian(at + 8, 8);
    if (size == 0) size = file.size() - at;
    const bool essential = type == "mdat" || type == "moov" || type == "moof";
    // Cameras append data of their own.
    if (size < header || (!essential && size > file.size() - at)) break;
    const uint64_t end = file.promised(at, size);
    if (type == "mdat") payloads.push_back({at + header, end});
    at = end;
  }
  return payloads;
}

void check_matroska(Outline& file) {
  // The file's header and then its segment. Each has 4 bytes of name and a length of 1 to 8.
  uint64_t at = 0;
  for (const std::string_view name : {"\x1A\x45\xDF\xA3", "\x18\x53\x80\x67"}) {
    if (file.text(at, 4) != name) return;
    const int width = std::countl_zero(static_cast<uint8_t>(file.big_endian(at + 4, 1))) + 1;
    if (width > 8) return;
    const uint64_t unknown = (uint64_t{1} << (7 * width)) - 1;
    const uint64_t size = file.big_endian(at + 4, width) & unknown;
    if (size == unknown) return;
    at = file.promised(at + 4 + width, size);
  }
}

void check_avi(Outline& file) {
  for (uint64_t at = 0; file.text(at, 4) == "RIFF";) {
    const uint64_t size = file.little_endian(at + 4, 4);
    if (size == UINT32_MAX) return;  // It was written to a pipe.
    // Some writers count the first 8 bytes too.
    at = file.promised(at, size) + 8 + (size % 2);
  }
}

void check_gif(Outline& file) {
  const auto palette_bytes = [&](uint64_t flags_at) -> uint64_t {
    const uint64_t flags = file.big_endian(flags_at, 1);
    return (flags & 0x80) == 0 ? 0 : uint64_t{6} << (flags & 7);
  };
  for (uint64_t at = file.promised(13, palette_bytes(10));;) {
    const uint64_t kind = file.big_endian(at, 1);
    if (kind != ',' && kind != '!') return;
    at = file.promised(at, kind == '!' ? 2 : 11 + palette_bytes(at + 9));
    for (uint64_t size = 1; size != 0;) {
      size = file.big_endian(at, 1);
      at = file.promised(at, 1 + size);
    }
  }
}

void check_flv(Outline& file) {
  constexpr uint64_t kHeader = 11;
  // Each tag is followed by its size, but some writers get that wrong.
  const uint64_t end = file.size() - 4;
  const uint64_t last = file.big_endian(end, 4);
  if (last <= end && kHeader + file.big_endian(end - last + 1, 3) == last) return;
  for (uint64_t at = file.big_endian(5, 4) + 4;;) {
    const uint64_t kind = file.big_endian(at, 1);
    if (kind != 8 && kind != 9 && kind != 18) return;
    at = file.promised(at, kHeader + file.big_endian(at + 1, 3)) + 4;
  }
}

void check_ogg(Outline& file) {
  constexpr uint64_t kHeader = 27;
  constexpr uint64_t kLargestPage = kHeader + (255 * uint64_t{256});
  const uint64_t tail = file.size() - std::min(file.size(), kLargestPage);
  const size_t found = file.text(tail, kLargestPage).rfind("OggS\0"sv);
  if (found == std::string_view::npos) return;
  const uint64_t at = file.promised(tail + found, kHeader);
  uint64_t size = file.big_endian(at - 1, 1);
  for (const char segment : file.text(at, size)) size += static_cast<uint8_t>(segment);
  std::ignore = file.promised(at, size);
}

void check_ivf(Outline& file) {
  constexpr uint64_t kHeader = 12;
  for (uint64_t at = file.little_endian(6, 2); at < file.size();) {
    at = file.promised(at, kHeader + file.little_endian(at, 4));
  }
}

void check_asf(Outline& file) {
  // The header and then the data. Each has 16 bytes of name, and a length that counts them too.
  const uint64_t data = file.promised(0, file.little_endian(16, 8));
  std::ignore = file.promised(data, file.little_endian(data + 16, 8));
}

void check_program_stream(Outline& file) {
  constexpr uint64_t kPack = 0x1BA;
  for (uint64_t at = 0;;) {
    const uint64_t code = file.big_endian(at, 4);
    if (code < kPack || code > 0x1FF) return;
    const bool mpeg2 = file.big_endian(at + 4, 1) >> 6 == 1;
    const uint64_t pack_bytes = mpeg2 ? 14 + (file.big_endian(at + 13, 1) & 7) : 12;
    at = file.promised(at, code == kPack ? pack_bytes : 6 + file.big_endian(at + 4, 2));
  }
}

// Packets of one size start with the same byte. The first may be cut, as in a recording.
bool check_transport_stream(Outline& file) {
  const std::string head(file.text(0, 2048));
  for (const size_t size : {188, 192, 204}) {
    for (size_t first = 0; first < size && first + (2 * size) < head.size(); ++first) {
      size_t at = first;
      while (at < head.size() && head[at] == 0x47) at += size;
      if (at < head.size()) continue;
      const uint64_t last = first + ((file.size() - first - 1) / size * size);
      if (file.big_endian(last, 1) == 0x47) std::ignore = file.promised(last, 188);
      return true;
    }
  }
  return false;
}

[[noreturn]] void refuse_content(std::string_view head) {
  if (head.empty()) throw BadData("it is empty. Fetch it again");
  if (head.starts_with("ID3") || head.starts_with("fLaC") || head.starts_with("\xFF\xFB") ||
      head.substr(0, 12).ends_with("WAVE")) {
    throw BadData("it holds audio and no video. Remove it from the data");
  }
  if (head.starts_with("#EXTM3U") || head.starts_with("ffconcat")) {
    throw BadData("it is a playlist, and no file may name others. Join its parts with ffmpeg");
  }
  if (trimmed(head).starts_with('<') || head.starts_with("version ")) {
    if (const auto verdict = dataset::recognise_content(head)) throw BadData(*verdict);
  }
  throw BadData(
      "it starts as no MP4, MOV, Matroska, WebM, AVI, MPEG-TS, MPEG-PS, FLV, Ogg, ASF, IVF or GIF "
      "does. Fetch it again, or put it in one of those with `ffmpeg -c copy`");
}

struct Magic {
  std::string_view start;
  const char* format;
  void (*check)(Outline&);
};

constexpr std::array<Magic, 8> kMagics{{
    {"\x1A\x45\xDF\xA3", "matroska", check_matroska},
    {"GIF87a", "gif", check_gif},
    {"GIF89a", "gif", check_gif},
    {"FLV\x01", "flv", check_flv},
    {"\0\0\x01\xBA"sv, "mpeg", check_program_stream},
    {"OggS", "ogg", check_ogg},
    {"\x30\x26\xB2\x75", "asf", check_asf},
    {"DKIF", "ivf", check_ivf},
}};

}  // namespace

Container recognise(const io::Object& stored) {
  Outline file(stored);
  const std::string head(file.text(0, 512));
  for (const auto& [start, format, check] : kMagics) {
    if (!head.starts_with(start)) continue;
    check(file);
    return {format, {}};
  }
  for (const std::string_view box : {"ftyp", "moov", "mdat", "free", "skip", "wide", "pnot"}) {
    if (file.text(4, 4) == box) return {"mov", media_boxes(file)};
  }
  if (head.starts_with("RIFF") && file.text(8, 3) == "AVI") {
    check_avi(file);
    return {"avi", {}};
  }
  if (check_transport_stream(file)) return {"mpegts", {}};
  refuse_content(head);
}

}  // namespace feedline::video
