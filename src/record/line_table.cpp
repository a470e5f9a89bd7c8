#include "record/line_table.h"

#include <cstdint>

namespace feedline::record {
namespace {

// Python 3.10: pairs of a length in bytes and a change of line.
std::optional<int> from_pairs(Bytes table, int64_t line, size_t offset) {
  size_t end = 0;
  for (size_t i = 0; i + 1 < table.size(); i += 2) {
    const bool has_line = table[i + 1] != 0x80;
    if (has_line) line += table[i + 1] < 0x80 ? table[i + 1] : table[i + 1] - 256;
    end += table[i];
    if (offset < end) return has_line ? std::optional(static_cast<int>(line)) : std::nullopt;
  }
  return std::nullopt;
}

// Six bits to a byte, the lowest first. The lowest bit of all is the sign.
int64_t signed_number(Bytes bytes) {
  uint64_t number = 0;
  for (size_t i = 0; i < bytes.size() && i < 5; ++i) {
    number |= static_cast<uint64_t>(bytes[i] & 63U) << (6 * i);
    if ((bytes[i] & 64U) == 0) break;
  }
  const auto size = static_cast<int64_t>(number >> 1);
  return (number & 1U) != 0 ? -size : size;
}

// Later Pythons: only an entry's first byte has its top bit set. It holds a form and a length.
std::optional<int> from_locations(Bytes table, int64_t line, size_t offset) {
  size_t end = 0;
  for (size_t i = 0; i < table.size(); ++i) {
    if (table[i] < 0x80) continue;
    const unsigned form = table[i] >> 3U & 15U;
    if (form == 13 || form == 14) line += signed_number(table.subspan(i + 1));
    if (form == 11 || form == 12) line += form - 10;
    end += 2 * (size_t{table[i] & 7U} + 1);
    if (offset < end) return form == 15 ? std::nullopt : std::optional(static_cast<int>(line));
  }
  return std::nullopt;
}

}  // namespace

std::optional<int> line_at(Bytes table, int first_line, size_t offset, int python_minor) {
  return (python_minor <= 10 ? from_pairs : from_locations)(table, first_line, offset);
}

}  // namespace feedline::record
