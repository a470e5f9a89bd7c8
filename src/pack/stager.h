#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>

#include "pack/spool.h"
#include "scan/sample_reader.h"

namespace feedline::pack {

// A sample that its caller has to look at before it is spooled.
struct Held {
  scan::Sample sample;
  uint64_t stamp = 0;
};

// The first pass: reads the samples in their stored order into the spool, on its caller's threads.
class Stager {
 public:
  // With no spool it only adds up the stamps. An image is held if its short side is past
  // `most_short_side`.
  Stager(std::shared_ptr<const scan::SampleReader> reader, std::shared_ptr<Spool> spool,
         Naming naming, int64_t most_short_side, int64_t most_pixels);

  // Spools samples until one has a fault, a medium that is no plain image, or one that is too
  // large, and gives that one. None once no sample is left. Throws BadData if a sample's files have
  // changed since an earlier run spooled it.
  [[nodiscard]] std::optional<Held> next(uint64_t lane);
  // Throws BadData for a fault of the sample, and StorageError for one of a disk.
  void add(uint64_t lane, Held& held);
  void stop() { stopped_ = true; }

  // The samples that have been taken up.
  [[nodiscard]] uint64_t taken() const { return std::min(next_.load(), reader_->size()); }
  // Of those, how many an earlier run had spooled.
  [[nodiscard]] uint64_t resumed() const { return resumed_; }
  // Covers the size and time of every local file that those samples name.
  [[nodiscard]] uint64_t stamp() const { return stamp_; }

 private:
  [[nodiscard]] uint64_t stamp_of(const scan::Sample& sample) const;
  [[nodiscard]] bool is_spooled(const Held& held);
  [[nodiscard]] bool is_ready(const scan::Sample& sample) const;

  std::shared_ptr<const scan::SampleReader> reader_;
  std::shared_ptr<Spool> spool_;
  Naming naming_;
  int64_t most_short_side_;
  int64_t most_pixels_;
  std::atomic<uint64_t> next_ = 0;
  std::atomic<uint64_t> resumed_ = 0;
  std::atomic<uint64_t> stamp_ = 0;
  std::atomic<bool> stopped_ = false;
};

}  // namespace feedline::pack
