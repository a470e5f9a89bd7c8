#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace feedline::record {

// Event::flags of the first kReading of a process, which tells it from an earlier one of its id.
inline constexpr uint8_t kNewProcess = 1;

// Whether a counter only ever accumulates. Any other one is a level.
inline bool is_total(std::string_view name) {
  return name.ends_with("_total");
}

// The counters of one process, or of the host, at one moment.
class Readings {
 public:
  struct Entry {
    std::string name;
    uint64_t value = 0;
  };

  // An unknown value is left out.
  void add(std::string name, std::optional<uint64_t> value, uint64_t scale = 1) {
    if (value) entries_.push_back({std::move(name), *value * scale});
  }

  [[nodiscard]] std::optional<uint64_t> find(std::string_view name) const {
    for (const Entry& entry : entries_) {
      if (entry.name == name) return entry.value;
    }
    return std::nullopt;
  }

  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }

 private:
  std::vector<Entry> entries_;
};

}  // namespace feedline::record
