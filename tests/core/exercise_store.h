#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include "base/text.h"
#include "io/url.h"
#include "store/s3_listing.h"

namespace feedline {

// Takes any text as a URL, as both kinds of listing, and as a response with its body. Returns the
// number of entries that the listings gave.
inline size_t exercise_store(std::string_view text) {
  using namespace store;
  const std::string url = "https://" + std::string(text);
  if (shown(url).size() > url.size() + 3 ||
      io::percent_decoded(io::percent_encoded(text)) != text) {
    throw std::logic_error("a URL was mangled");
  }
  if (!joined("s3://bucket/a/", text).starts_with("s3://bucket/")) {
    throw std::logic_error("a path has left its bucket");
  }
  size_t entries = 0;
  for (const Listed& each : parse_index_page(text)) {
    if (each.name.starts_with('.') || each.name.find('/') < each.name.size() - 1) {
      throw std::logic_error("a link has left its folder");
    }
    ++entries;
  }
  try {
    entries += parse_s3_page(text).entries.size();
  } catch (const BadData&) {
    error_word(text, "Code");
  }

  Head head;
  for (size_t end = 0; (end = text.find('\n')) != std::string_view::npos && end > 0;) {
    head.add_line(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  if (head.status != 200 && head.status != 206 && head.status != 416) return entries;
  for (const uint64_t size : {uint64_t{20}, Want::kAll}) {
    Download download("object", {text.size() % 7, size, {}, 1 << 20});
    try {
      for (int response = 0; response < 2 && !download.complete(); ++response) {
        Download::Pen pen = download.begin(head);
        if (download.write(pen, bytes_of(text)) && response > 0) download.end(pen);
      }
    } catch (const StorageError&) {
      continue;
    }
    if (download.complete() && download.take().bytes.size() > size) {
      throw std::logic_error("more bytes came than were wanted");
    }
  }
  return entries;
}

}  // namespace feedline
