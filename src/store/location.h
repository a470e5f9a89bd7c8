#pragma once

#include <string>
#include <string_view>

namespace feedline::store {

// A location is a path, a file:// URL, an s3:// address whose key is not escaped, or an http(s)
// URL.
bool is_s3(std::string_view location);
bool is_remote(std::string_view location);

// For messages and reports: without the password, the query and control characters of a URL.
std::string shown(std::string_view location);

// With its scheme and port.
std::string_view host_of(std::string_view url);

// `folder` ends in a slash, and `relative` is a plain path.
std::string joined(const std::string& folder, std::string_view relative);

struct S3Name {
  std::string bucket;
  std::string key;
};

// Throws StorageError for a bucket whose name no URL can hold, and for a directory bucket.
S3Name s3_name(std::string_view location);

}  // namespace feedline::store
