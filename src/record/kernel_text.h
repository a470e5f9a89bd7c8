#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Reads the files under /proc and /sys. They vanish at any moment, so a failure is an empty result.
namespace feedline::record {

inline constexpr uint64_t kKilobyte = 1024;

std::string read_kernel_text(const std::string& path);

// The entries of a folder whose names are numbers.
std::vector<uint32_t> list_ids(const std::string& folder);

// Leaves out empty parts.
std::vector<std::string_view> split(std::string_view text, char separator);

// The number with which `text` begins, after any blanks. Empty for "max" and "-1".
std::optional<uint64_t> parse_count(std::string_view text);

// The number on the line that begins with `key` and a blank.
std::optional<uint64_t> find_count(std::string_view text, std::string_view key);

// The unit of the times in /proc/stat and /proc/PID/stat.
uint64_t clock_tick_ns();

}  // namespace feedline::record
