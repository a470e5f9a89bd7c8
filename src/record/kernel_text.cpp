#include "record/kernel_text.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <memory>

namespace feedline::record {
namespace {

constexpr size_t kMostTextBytes = size_t{16} << 20;
constexpr std::string_view kBlanks = " \t";

}  // namespace

// Descriptor would throw for each process that has ended, which costs more than the reading.
std::string read_kernel_text(const std::string& path) {
  const int file = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return {};
  const auto close = [](const int* number) { ::close(*number); };
  const std::unique_ptr<const int, decltype(close)> closer(&file);
  std::string text;
  std::array<char, 4096> block;
  while (text.size() < kMostTextBytes) {
    const ssize_t size = ::read(file, block.data(), block.size());
    if (size < 0) return {};
    if (size == 0) break;
    text.append(block.data(), size);
  }
  return text;
}

std::vector<uint32_t> list_ids(const std::string& folder) {
  const auto close = [](DIR* open) { ::closedir(open); };
  const std::unique_ptr<DIR, decltype(close)> listing(::opendir(folder.c_str()));
  std::vector<uint32_t> ids;
  if (!listing) return ids;
  while (const dirent* const entry = ::readdir(listing.get())) {
    if (const auto id = parse_count(entry->d_name)) ids.push_back(static_cast<uint32_t>(*id));
  }
  return ids;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find(separator, start), text.size());
    if (end > start) parts.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return parts;
}

std::optional<uint64_t> parse_count(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  uint64_t count = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), count).ec != std::errc()) {
    return std::nullopt;
  }
  return count;
}

std::optional<uint64_t> find_count(std::string_view text, std::string_view key) {
  for (size_t at = text.find(key); at != std::string_view::npos; at = text.find(key, at + 1)) {
    const std::string_view rest = text.substr(at + key.size());
    if ((at == 0 || text[at - 1] == '\n') && rest.substr(0, 1).find_first_of(kBlanks) == 0) {
      return parse_count(rest);
    }
  }
  return std::nullopt;
}

uint64_t clock_tick_ns() {
  return 1'000'000'000 / ::sysconf(_SC_CLK_TCK);
}

}  // namespace feedline::record
