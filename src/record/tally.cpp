#include "record/tally.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstring>

#include "base/digest.h"
#include "base/text.h"

namespace feedline::record {

struct Tally::Counter {
  std::atomic<uint64_t> key;  // The label's digest; zero while the slot is free.
  std::atomic<uint64_t> count;
  std::array<char, kLabelBytes> label;
};
static_assert(std::atomic<uint64_t>::is_always_lock_free);

namespace {

uint64_t key_of(std::string_view label) {
  return digest(bytes_of(label)) | (1ULL << 63U);
}

}  // namespace

Tally::Tally(const std::filesystem::path& path)
    : writable_(::faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) == 0 || errno == ENOENT) {
  constexpr size_t kBytes = kMostCounters * sizeof(Counter);
  const Descriptor file(path, writable_ ? O_RDWR | O_CREAT : O_RDONLY);
  // Only the creator allocates: where the C library emulates that, it overwrites live counters.
  if (std::filesystem::file_size(path) < kBytes) {
    if (const int error = ::posix_fallocate(file.number(), 0, kBytes); error != 0) file.fail(error);
  }
  mapping_ = std::make_unique<Mapping>(file, kBytes, writable_);
  counters_ = reinterpret_cast<Counter*>(mapping_->data());
}

bool Tally::add(std::string_view label) {
  if (!writable_) return false;
  const uint64_t key = key_of(label);
  for (size_t probe = 0; probe < kMostCounters; ++probe) {
    Counter& counter = counters_[(key + probe) % kMostCounters];
    uint64_t found = counter.key.load();
    if (found == 0 && counter.key.compare_exchange_strong(found, key)) {
      label.copy(counter.label.data(), kLabelBytes);
      found = key;
    }
    if (found == key) {
      counter.count.fetch_add(1);
      return true;
    }
  }
  return false;
}

uint64_t Tally::count(std::string_view label) const {
  const uint64_t key = key_of(label);
  for (size_t probe = 0; probe < kMostCounters; ++probe) {
    const Counter& counter = counters_[(key + probe) % kMostCounters];
    if (counter.key == key) return counter.count;
    if (counter.key == 0) break;
  }
  return 0;
}

std::vector<std::pair<std::string, uint64_t>> Tally::counts() const {
  std::vector<std::pair<std::string, uint64_t>> all;
  for (const Counter& counter : std::span(counters_, kMostCounters)) {
    if (counter.count == 0) continue;
    const char* const label = counter.label.data();
    all.emplace_back(std::string(label, ::strnlen(label, kLabelBytes)), counter.count);
  }
  return all;
}

}  // namespace feedline::record
