#pragma once

#include <charconv>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/buffer.h"
#include "base/geometry.h"

namespace feedline {

inline constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

inline Bytes bytes_of(std::string_view text) {
  return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

inline std::string_view text_of(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// Whether the text is one number and nothing else. An integer may be given its base.
bool parse_all(std::string_view text, auto& number, auto... base) {
  const char* const end = std::to_address(text.end());
  const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, number, base...);
  return stop == end && error == std::errc{};
}

// Of up to 8 bytes.
constexpr uint64_t big_endian(std::string_view bytes) {
  uint64_t number = 0;
  for (const char byte : bytes) number = number << 8 | static_cast<uint8_t>(byte);
  return number;
}

constexpr uint64_t little_endian(std::string_view bytes) {
  uint64_t number = 0;
  for (size_t at = bytes.size(); at-- > 0;) number = number << 8 | static_cast<uint8_t>(bytes[at]);
  return number;
}

// Only ASCII letters change.
std::string lower_case(std::string_view text);
std::string_view trimmed(std::string_view text);
bool is_utf8(std::string_view text);
void append_hexadecimal(std::string& text, uint8_t byte, bool capitals = false);

// Sixteen digits.
std::string hexadecimal(uint64_t number);

// With zeros in front, so that all numbers below `count` are as wide, and sort as text.
std::string zero_padded(uint64_t number, uint64_t count, size_t least_digits);

// For messages: "640 x 480".
std::string size_text(Size size);
// For messages: in quotes, on one line, and cut if it is long or holds a URL.
std::string in_quotes(std::string_view text);
// For messages: the first few names, each in quotes.
std::string listed(std::span<const std::string> names);

}  // namespace feedline
