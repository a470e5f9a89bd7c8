#include "dataset/tar.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "dataset/content.h"

namespace feedline::dataset {
namespace {

constexpr uint64_t kMostMemberBytes = uint64_t{1} << 48;
constexpr uint64_t kMostExtensionBytes = uint64_t{16} << 20;

std::string_view until_null(std::string_view field) {
  return field.substr(0, field.find('\0'));
}

std::optional<uint64_t> whole_number(std::string_view digits, int base) {
  uint64_t number = 0;
  if (!parse_all(digits, number, base) || number > kMostMemberBytes) return std::nullopt;
  return number;
}

// Octal, or base 256 after a first byte of 0x80.
std::optional<uint64_t> header_number(std::string_view field) {
  if (field[0] != '\x80') {
    const std::string_view digits = trimmed(until_null(field));
    return digits.empty() ? 0 : whole_number(digits, 8);
  }
  uint64_t number = 0;
  for (const uint8_t byte : bytes_of(field.substr(1))) {
    number = (number << 8) | byte;
    if (number > kMostMemberBytes) return std::nullopt;
  }
  return number;
}

// The checksum's own field counts as spaces. Some old programs summed signed bytes.
bool has_valid_checksum(std::string_view header) {
  const auto sum = [](std::string_view text, auto as_byte) {
    int total = 0;
    for (const char each : text) total += static_cast<decltype(as_byte)>(each);
    return total;
  };
  const std::string_view field = header.substr(148, 8);
  const auto stored = header_number(field);
  const auto matches = [&](auto as_byte) {
    return stored == static_cast<uint64_t>(sum(header, as_byte) - sum(field, as_byte) + (8 * ' '));
  };
  return matches(uint8_t{}) || matches(int8_t{});
}

uint64_t padded_to_block(uint64_t size) {
  return size + (-size % kTarBlockBytes);
}

TarMember::Kind kind_of_type(char type) {
  if (type == '0' || type == '\0' || type == '7') return TarMember::Kind::kFile;
  if (type == '1') return TarMember::Kind::kHardLink;
  return type == '2' ? TarMember::Kind::kSymbolicLink : TarMember::Kind::kOther;
}

}  // namespace

const TarMember* TarWalker::next() {
  Overrides overrides;
  std::optional<uint64_t> start;
  while (const auto header = next_header(!start)) {
    if (!start) start = offset_;
    const char type = (*header)[156];
    const auto stored_size = header_number(header->substr(124, 12));
    if (std::string_view("xXgLK").find(type) != std::string_view::npos) {
      if (!stored_size || *stored_size > kMostExtensionBytes) {
        fail_as_damaged("an extended header claims more than 16 MiB");
      }
      read_extension(type, *stored_size, overrides);
      if (type == 'g') start.reset();
      continue;
    }
    const auto size = overrides.size ? overrides.size : stored_size;
    if (!size) fail_as_damaged("a header has no valid size");

    member_.name.clear();
    if (!overrides.name && header->substr(257, 6) == std::string_view("ustar\0", 6) &&
        (*header)[345] != '\0') {
      member_.name.append(until_null(header->substr(345, 155))).push_back('/');
    }
    member_.name += overrides.name ? *overrides.name : until_null(header->substr(0, 100));
    member_.link_target =
        overrides.link_target ? *overrides.link_target : until_null(header->substr(157, 100));
    if (type == 'S' || overrides.sparse) {
      throw BadData(*name_ + " holds the sparse file " + in_quotes(member_.name) + " at byte " +
                    std::to_string(offset_) + ". Pack it again without --sparse");
    }
    member_.kind = kind_of_type(type);
    // Links, devices, folders and pipes have no content, whatever their size says.
    member_.size = type >= '1' && type <= '6' ? 0 : *size;
    member_.start = *start;
    member_.data = offset_ + kTarBlockBytes;
    member_.end = offset_ = member_.data + padded_to_block(member_.size);
    return &member_;
  }
  return nullptr;
}

std::optional<std::string_view> TarWalker::next_header(bool may_end) {
  for (bool after_zeros = false;; after_zeros = true, offset_ += kTarBlockBytes) {
    const std::string_view block = text_of(window_->view(offset_, kTarBlockBytes));
    const bool whole = block.size() == kTarBlockBytes;
    if (std::ranges::all_of(block, [](char each) { return each == '\0'; })) {
      if (whole && may_end) continue;
      if (after_zeros) return std::nullopt;
    } else if (whole && has_valid_checksum(block)) {
      return block;
    }
    if (offset_ == 0 && !block.substr(std::min<size_t>(257, block.size())).starts_with("ustar")) {
      throw BadData(*name_ + " is not a tar file at byte 0: " + describe_content(block));
    }
    if (!whole) fail_as_truncated();
    fail_as_damaged(after_zeros ? "what follows the archive's end is no header"
                                : "a header's checksum is wrong");
  }
}

void TarWalker::read_extension(char type, uint64_t size, Overrides& overrides) {
  const std::string_view text = text_of(window_->view(offset_ + kTarBlockBytes, size));
  if (text.size() < size) fail_as_truncated();
  if (type == 'L') {
    overrides.name = until_null(text);
  } else if (type == 'K') {
    overrides.link_target = until_null(text);
  } else if (type != 'g') {
    read_pax(text, overrides);
  }
  offset_ += kTarBlockBytes + padded_to_block(size);
}

// A record is "LENGTH KEY=VALUE\n", and its length counts all of that.
void TarWalker::read_pax(std::string_view records, Overrides& overrides) const {
  while (!records.empty() && records[0] != '\0') {
    const size_t space = records.find(' ');
    const size_t equals = records.find('=');
    const uint64_t length = whole_number(records.substr(0, space), 10).value_or(0);
    if (space >= equals || equals >= length || length > records.size() ||
        records[length - 1] != '\n') {
      fail_as_damaged("a PAX header is malformed");
    }
    const std::string_view key = records.substr(space + 1, equals - space - 1);
    const std::string_view value = records.substr(equals + 1, length - equals - 2);
    if (key == "path") overrides.name = until_null(value);
    if (key == "linkpath") overrides.link_target = until_null(value);
    if (key.starts_with("GNU.sparse.")) overrides.sparse = true;
    if (key == "size") {
      overrides.size = whole_number(value, 10);
      if (!overrides.size) fail_as_damaged("a PAX header has no valid size");
    }
    records.remove_prefix(length);
  }
}

void TarWalker::fail_as_truncated() const {
  const std::string place = member_.end == 0
                                ? "in its first header, at byte 0"
                                : "in or after the member " + in_quotes(member_.name) +
                                      ", which starts at byte " + std::to_string(member_.start);
  throw BadData(*name_ + " is truncated: it breaks off " + place +
                ". Fetch it again, or check that its writer closed it");
}

void TarWalker::fail_as_damaged(const std::string& cause) const {
  throw BadData(*name_ + " is a damaged tar file: at byte " + std::to_string(offset_) + ", " +
                cause + ". Fetch or pack it again");
}

}  // namespace feedline::dataset
