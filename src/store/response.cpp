#include "store/response.h"

#include <algorithm>

#include "base/digest.h"
#include "base/text.h"

namespace feedline::store {
namespace {

std::optional<uint64_t> header_count(std::string_view text) {
  uint64_t number = 0;
  if (!parse_all(trimmed(text), number) || number >> 60 != 0) return std::nullopt;
  return number;
}

bool is_plain_word(std::string_view text) {
  return text.size() <= 64 && std::ranges::all_of(lower_case(text), [](char each) {
           return (each >= 'a' && each <= 'z') || (each >= '0' && each <= '9') || each == '-';
         });
}

}  // namespace

uint64_t tag_of(std::string_view etag) {
  if (etag.starts_with("W/")) etag.remove_prefix(2);
  if (etag.size() >= 2 && etag.front() == '"') etag = etag.substr(1, etag.size() - 2);
  return etag.empty() ? 0 : digest(bytes_of(etag)) | 1;
}

void Head::add_line(std::string_view line) {
  if (line.starts_with("HTTP/")) {
    *this = {};
    const std::string_view code = line.substr(line.find(' ') + 1, 3);
    status = static_cast<int>(header_count(code).value_or(0));
    return;
  }
  const size_t colon = line.find(':');
  if (colon == std::string_view::npos) return;
  const std::string name = lower_case(line.substr(0, colon));
  const std::string_view value = trimmed(line.substr(colon + 1));
  if (name == "content-length") {
    content_length = header_count(value);
  } else if (name == "content-range" && value.starts_with("bytes ")) {
    range_start = header_count(value.substr(6, value.find('-') - 6));
    whole_size = header_count(value.substr(value.find('/') + 1));
  } else if (name == "etag") {
    etag = tag_of(value);
  } else if (name == "last-modified") {
    last_modified = tag_of(value);
  } else if (name == "date") {
    date = value;
  } else if (name == "retry-after") {
    retry_after_s = header_count(value);
  } else if (name == "x-amz-bucket-region" && is_plain_word(value)) {
    bucket_region = value;
  }
}

Stamp Head::stamp() const {
  return {(status == 200 ? content_length : whole_size).value_or(Stamp::kUnknownSize),
          etag != 0 ? etag : last_modified};
}

std::string error_word(std::string_view body, std::string_view element) {
  const std::string opening = "<" + std::string(element) + ">";
  const size_t start = body.find(opening);
  if (start == std::string_view::npos) return "";
  body.remove_prefix(start + opening.size());
  body = body.substr(0, body.find('<'));
  return is_plain_word(body) ? std::string(body) : "";
}

}  // namespace feedline::store
