#include "pack/tar_header.h"

#include <algorithm>

namespace feedline::pack {
namespace {

constexpr size_t kMostNameBytes = 100;
constexpr uint64_t kMostUstarSize = (uint64_t{1} << 33) - 1;

// Fills the field but for its last byte, which stays null.
void put_octal(std::string& block, size_t offset, size_t field_bytes, uint64_t number) {
  for (size_t place = field_bytes - 1; place > 0; --place, number /= 8)
    block[offset + place - 1] = static_cast<char>('0' + (number % 8));
  block[offset + field_bytes - 1] = '\0';
}

std::string ustar_block(std::string_view name, uint64_t size, char type) {
  std::string block(kBlockBytes, '\0');
  name.copy(block.data(), kMostNameBytes);
  put_octal(block, 100, 8, 0644);
  put_octal(block, 108, 8, 0);
  put_octal(block, 116, 8, 0);
  put_octal(block, 124, 12, size <= kMostUstarSize ? size : 0);
  put_octal(block, 136, 12, 0);
  block.replace(148, 8, 8, ' ');
  block[156] = type;
  std::ranges::copy("ustar", &block[257]);
  std::fill_n(&block[263], 2, '0');
  uint64_t checksum = 0;
  for (const char byte : block) checksum += static_cast<uint8_t>(byte);
  put_octal(block, 148, 7, checksum);
  return block;
}

// A record starts with its length, which counts its own digits.
std::string pax_record(const std::string& keyword, std::string_view value) {
  const std::string rest = " " + keyword + "=" + std::string(value) + "\n";
  size_t length = rest.size();
  while (std::to_string(length).size() + rest.size() != length) ++length;
  return std::to_string(length) + rest;
}

}  // namespace

std::string tar_header(std::string_view name, uint64_t size) {
  std::string records;
  if (name.size() > kMostNameBytes) records += pax_record("path", name);
  if (size > kMostUstarSize) records += pax_record("size", std::to_string(size));
  if (records.empty()) return ustar_block(name, size, '0');
  return ustar_block("PaxHeader", records.size(), 'x') + records +
         std::string(padding_bytes(records.size()), '\0') + ustar_block(name, size, '0');
}

}  // namespace feedline::pack
