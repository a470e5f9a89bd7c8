#include "io/url.h"

#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "base/text.h"

namespace feedline::io {
namespace {

bool is_unreserved(char each) {
  return (each >= 'a' && each <= 'z') || (each >= 'A' && each <= 'Z') ||
         (each >= '0' && each <= '9') || each == '-' || each == '.' || each == '_' || each == '~';
}

std::string path_of_url(const std::string& url) {
  if (url.starts_with("file://")) {
    return percent_decoded(
        std::string_view(url).substr(url.starts_with("file://localhost/") ? 16 : 7));
  }
  // A command may hold a token, and a password any character.
  std::string shown = url.substr(0, url.find_first_of("?#"));
  if (url.starts_with("pipe:")) {
    shown = "pipe:...";
  } else if (url.find('@') != std::string::npos) {
    shown = url.substr(0, url.find(':')) + "://...";
  }
  throw StorageError(shown +
                     ": Feedline reads only files, s3:// and http(s)://. Copy or mount the data");
}

}  // namespace

std::string percent_encoded(std::string_view text, std::string_view kept) {
  std::string encoded;
  for (const char each : text) {
    if (is_unreserved(each) || kept.find(each) != std::string_view::npos) {
      encoded += each;
    } else {
      append_hexadecimal(encoded += '%', each, true);
    }
  }
  return encoded;
}

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (size_t at = 0; at < text.size(); ++at) {
    uint8_t byte = 0;
    const bool escape =
        text[at] == '%' && at + 2 < text.size() && parse_all(text.substr(at + 1, 2), byte, 16);
    decoded += escape ? static_cast<char>(byte) : text[at];
    if (escape) at += 2;
  }
  return decoded;
}

bool is_url(const std::string& location) {
  const auto end = std::ranges::find_if_not(location, [](unsigned char each) {
    return std::isalnum(each) != 0 || each == '+' || each == '-' || each == '.';
  });
  return location.starts_with("pipe:") ||
         (end != location.begin() && std::string_view(end, location.end()).starts_with("://"));
}

std::string local_path(const std::string& location) {
  std::string path = is_url(location) ? path_of_url(location) : location;
  if (path.find('\0') != std::string::npos) {
    std::ranges::replace(path, '\0', '?');
    throw StorageError(path + ": A path cannot hold a null byte");
  }
  return path;
}

}  // namespace feedline::io
