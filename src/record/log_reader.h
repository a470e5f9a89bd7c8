#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>

#include "base/descriptor.h"
#include "record/event.h"

namespace feedline::record {

// One process's log, which may still be growing or may have been cut short. Throws Error if the
// file is not a log of a known format.
class LogReader {
 public:
  explicit LogReader(const std::filesystem::path& path);

  [[nodiscard]] const LogHeader& header() const { return *header_; }
  // Includes slots that fail is_whole().
  [[nodiscard]] std::span<const Event> events() const { return events_; }
  // Always printable ASCII.
  [[nodiscard]] std::string name(Name name) const;

 private:
  std::unique_ptr<Mapping> mapping_;
  const LogHeader* header_ = nullptr;
  std::span<const Event> events_;
};

// False for a slot that was never written, that holds text, or that damage has made absurd.
inline bool is_whole(const Event& event) {
  constexpr int64_t kLatestNs = int64_t{1} << 60;  // So that sums of times cannot overflow.
  return event.kind != Kind::kUnwritten && event.kind != Kind::kText && event.kind <= kLastKind &&
         event.start_ns >= 0 && event.end_ns >= event.start_ns && event.end_ns < kLatestNs;
}

}  // namespace feedline::record
