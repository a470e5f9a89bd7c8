#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

// The event log's format. Run folders are kept for years: add to it, and change nothing.
namespace feedline::record {

inline constexpr uint32_t kLogFormat = 1;

enum class Kind : uint8_t {
  kUnwritten = 0,
  kRank = 1,     // value: the rank of this training process.
  kIterate = 2,  // A loader makes an iterator. name: the loader. value: its number of workers.
  kWorker = 3,   // name: the loader. value: the process id of one of its workers.
  kWait = 4,     // Inside next(). name: the loader. value: samples delivered.
  kStep = 5,     // An optimizer step ends.
  kDigest = 6,   // name: the loader. value: the batch's digest, or 0 if it has none.
  kFetch = 7,    // One batch is made. value: CPU nanoseconds of the thread.
  kRead = 8,     // This and the kinds below are the stages of a fetch.
  kDecode = 9,
  kTransform = 10,  // name: the transform.
  kCollate = 11,
};

// An index into the log's names. Zero is the empty name.
using Name = uint16_t;

// A thread's events are in the order in which they ended, so a span follows the spans inside it.
struct Event {
  int64_t start_ns = 0;  // CLOCK_MONOTONIC
  int64_t end_ns = 0;
  uint64_t value = 0;
  uint32_t thread = 0;
  Name name = 0;
  uint8_t reserved = 0;
  Kind kind = Kind::kUnwritten;  // Stored last, so a killed writer leaves no half event.
};
static_assert(sizeof(Event) == 32);

inline constexpr std::array<char, 8> kLogMagic{'F', 'E', 'E', 'D', 'L', 'O', 'G', '\n'};
inline constexpr size_t kNameBytes = 64;
inline constexpr size_t kMostNames = 255;

// Events follow the header, to the end of the file.
struct LogHeader {
  std::array<char, 8> magic = kLogMagic;
  uint32_t format = kLogFormat;
  uint32_t pid = 0;
  int64_t opened_ns = 0;
  int64_t opened_unix_ns = 0;  // The same moment by the wall clock.
  uint64_t dropped = 0;        // Events that found no room.
  std::array<uint64_t, 3> reserved{};
  std::array<std::array<char, kNameBytes>, kMostNames> names{};  // ASCII, padded with zeros.
};
static_assert(sizeof(LogHeader) == 16384);

}  // namespace feedline::record
