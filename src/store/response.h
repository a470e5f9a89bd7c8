#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace feedline::store {

// Tells one state of an object from another, as far as its server says.
struct Stamp {
  static constexpr uint64_t kUnknownSize = UINT64_MAX;

  uint64_t size = kUnknownSize;
  // A digest of the ETag, or else of the time of the last change. 0 if there is neither.
  uint64_t tag = 0;

  [[nodiscard]] bool contradicts(const Stamp& other) const {
    return (size != kUnknownSize && other.size != kUnknownSize && size != other.size) ||
           (tag != 0 && other.tag != 0 && tag != other.tag);
  }
};

// The same for an ETag in a header and in a listing. 0 for none.
uint64_t tag_of(std::string_view etag);

// The status and the headers of the last answer on one transfer.
struct Head {
  int status = 0;
  std::optional<uint64_t> content_length;
  // From Content-Range.
  std::optional<uint64_t> range_start;
  std::optional<uint64_t> whole_size;
  uint64_t etag = 0;
  uint64_t last_modified = 0;
  std::optional<uint64_t> retry_after_s;
  std::string bucket_region;
  std::string date;

  // A status line starts afresh, as after a redirect. What is malformed is left out.
  void add_line(std::string_view line);
  [[nodiscard]] Stamp stamp() const;
};

// The text of the first element of that name in S3's account of an error, if it is one plain word.
// No more is taken from it, since it repeats keys and tokens.
std::string error_word(std::string_view body, std::string_view element);

}  // namespace feedline::store
