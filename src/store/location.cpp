#include "store/location.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "io/url.h"

namespace feedline::store {
namespace {

bool has_scheme(std::string_view location, std::string_view scheme) {
  return lower_case(location.substr(0, scheme.size())) == scheme;
}

}  // namespace

bool is_s3(std::string_view location) {
  return has_scheme(location, "s3://");
}

bool is_remote(std::string_view location) {
  return is_s3(location) || has_scheme(location, "http://") || has_scheme(location, "https://");
}

std::string shown(std::string_view location) {
  if (!is_remote(location)) return std::string(location);
  const size_t start = location.find("://") + 3;
  std::string_view rest = location.substr(start);
  const std::string_view host = rest.substr(0, rest.find('/'));
  // A password may hold a slash, and then the host seems to have a port that is no number.
  const size_t colon = host.rfind(':');
  const bool odd_port = colon != std::string_view::npos && !host.starts_with('[') &&
                        host.find_first_not_of("0123456789", colon + 1) != std::string_view::npos;
  const size_t at = host.find('@') != std::string_view::npos ? host.rfind('@') : rest.find('@');
  if (at != std::string_view::npos && (odd_port || at < host.size())) {
    // The `@` may also lie in a query, of which nothing is shown.
    rest = rest.find_first_of("?#") < at ? "..." : rest.substr(at + 1);
  }
  // A key in S3 may hold a `#`.
  rest = rest.substr(0, rest.find_first_of(is_s3(location) ? "?" : "?#"));
  std::string result = std::string(location.substr(0, start)).append(rest);
  std::ranges::replace_if(result, [](unsigned char each) { return each < ' '; }, '?');
  return result;
}

std::string_view host_of(std::string_view url) {
  return url.substr(0, url.find('/', url.find("://") + 3));
}

std::string joined(const std::string& folder, std::string_view relative) {
  if (!is_remote(folder)) return folder + std::string(relative);
  // A store has no folders, so it cannot follow `.` and `..` itself.
  std::string base = folder;
  const size_t top = base.find('/', base.find("://") + 3) + 1;
  while (relative.starts_with("./") || (relative.starts_with("../") && base.size() > top)) {
    if (relative[1] == '.') base.resize(base.rfind('/', base.size() - 2) + 1);
    relative.remove_prefix(relative.find('/') + 1);
  }
  return base + (is_s3(folder) ? std::string(relative) : io::percent_encoded(relative, "/"));
}

S3Name s3_name(std::string_view location) {
  const std::string_view rest = location.substr(5);
  const std::string_view bucket = rest.substr(0, rest.find('/'));
  if (bucket.empty() || io::percent_encoded(bucket) != bucket) {
    throw StorageError(shown(location) +
                       ": It names no valid bucket. Write s3://BUCKET/KEY, and give credentials "
                       "in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY or in a profile");
  }
  // They have hosts, sessions and a way of paging of their own.
  if (bucket.ends_with("--x-s3")) {
    throw StorageError(shown(location) +
                       ": It is in a directory bucket (S3 Express), which Feedline does not read. "
                       "Copy the data to a general purpose bucket, or mount this one");
  }
  return {std::string(bucket), std::string(rest.substr(std::min(bucket.size() + 1, rest.size())))};
}

}  // namespace feedline::store
