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
  // The bytes that append_text() gave this number. Empty for any other number.
  [[nodiscard]] std::string text(uint64_t number) const;

 private:
  std::unique_ptr<Mapping> mapping_;
  const LogHeader* header_ = nullptr;
  std::span<const Event> events_;
};

// False for a slot that was never written, that holds text, or that damage has made absurd.
inline bool is_whole(const Event& event) {
  return event.kind != Kind::kUnwritten && event.kind != Kind::kText && event.kind <= kLastKind &&
         event.start_ns >= 0 && event.end_ns >= event.start_ns && is_time(event.end_ns);
}

}  // namespace feedline::record
