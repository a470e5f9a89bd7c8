#include "image/open.h"

#include <array>
#include <string>
#include <utility>

#include "base/error.h"
#include "image/jpeg/source.h"
#include "image/png.h"
#include "image/webp.h"
#include "io/file.h"
#include "record/recorder.h"

namespace feedline::image {
namespace {

struct Format {
  bool (*matches)(Bytes head);
  // An empty size if `head` does not tell.
  Size (*declared_size)(Bytes head);
  std::unique_ptr<Source> (*open)(Buffer encoded);
};

constexpr std::array kFormats{
    Format{jpeg::matches, jpeg::declared_size, jpeg::open},
    Format{png::matches, png::declared_size, png::open},
    Format{webp::matches, webp::declared_size, webp::open},
};

const Format& admit(Bytes head, int64_t max_pixels) {
  for (const Format& format : kFormats) {
    if (format.matches(head)) {
      check_pixel_limit(format.declared_size(head), max_pixels);
      return format;
    }
  }
  throw Declined("not a JPEG, PNG or WebP");
}

Buffer read(const std::filesystem::path& path, int64_t max_pixels) {
  constexpr size_t kHeadBytes = size_t{1} << 20;
  record::Span span(record::Kind::kRead);
  const io::File file(path);
  if (file.size() > 8 * kHeadBytes) admit(file.read(kHeadBytes).bytes(), max_pixels);
  if (file.size() > kMostFileBytes) {
    throw TooLarge("the file has " + std::to_string(file.size()) +
                   " bytes, which is past the limit of 1 GiB. Shrink the image, or leave it out");
  }
  span.set_value(file.size());
  return file.read(file.size());
}

}  // namespace

std::unique_ptr<Source> open(Buffer encoded, int64_t max_pixels) {
  const record::Span span(record::Kind::kDecode);
  const Format& format = admit(encoded.bytes(), max_pixels);
  std::unique_ptr<Source> source = format.open(std::move(encoded));
  check_pixel_limit(source->size(), max_pixels);
  return source;
}

std::unique_ptr<Source> open_file(const std::filesystem::path& path, int64_t max_pixels) {
  return open(read(path, max_pixels), max_pixels);
}

}  // namespace feedline::image
