#include "base/text.h"

#include <simdjson.h>

#include <algorithm>

namespace feedline {

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& each : lower) {
    if (each >= 'A' && each <= 'Z') each += 'a' - 'A';
  }
  return lower;
}

std::string_view trimmed(std::string_view text) {
  const auto is_space = [](char each) {
    return each == ' ' || each == '\t' || each == '\r' || each == '\n';
  };
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

bool is_utf8(std::string_view text) {
  return text.empty() || simdjson::validate_utf8(text);
}

void append_hexadecimal(std::string& text, uint8_t byte, bool capitals) {
  const std::string_view digits = capitals ? "0123456789ABCDEF" : "0123456789abcdef";
  text += {digits[byte >> 4], digits[byte & 15]};
}

std::string hexadecimal(uint64_t number) {
  std::string digits;
  for (int shift = 56; shift >= 0; shift -= 8) append_hexadecimal(digits, number >> shift & 255);
  return digits;
}

std::string zero_padded(uint64_t number, uint64_t count, size_t least_digits) {
  const std::string digits = std::to_string(number);
  const size_t width = std::max(std::to_string(count - 1).size(), least_digits);
  return std::string(width - digits.size(), '0') + digits;
}

std::string size_text(Size size) {
  return std::to_string(size.width) + " x " + std::to_string(size.height);
}

std::string in_quotes(std::string_view text) {
  constexpr size_t kMostBytes = 120;
  size_t size = std::min(text.size(), kMostBytes);
  // The rest of a URL may hold a password or a signature.
  if (const size_t url = text.substr(0, size).find("://"); url != std::string_view::npos)
    size = url + 3;
  while (size > 0 && size < text.size() && (text[size] & 0xc0) == 0x80) --size;
  std::string shown(text.substr(0, size));
  std::ranges::replace_if(shown, [](unsigned char each) { return each < ' '; }, ' ');
  return "'" + shown + (size < text.size() ? "...'" : "'");
}

std::string listed(std::span<const std::string> names) {
  constexpr size_t kMostNames = 30;
  std::string list;
  for (const std::string& name : names.first(std::min(names.size(), kMostNames))) {
    list += (list.empty() ? "" : ", ") + in_quotes(name);
  }
  if (names.size() > kMostNames) list += " and more";
  return names.empty() ? "nothing" : list;
}

}  // namespace feedline
