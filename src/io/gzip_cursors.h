#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <list>
#include <memory>
#include <mutex>
#include <optional>

#include "io/inflater.h"

namespace feedline::io {

// Random access to gzip files, which is cheap for reads that go forwards at a few places. Each
// place keeps an inflater. Threads overtake each other, so what an inflater passes over is kept for
// a while for the thread that comes late. Thread-safe.
class GzipCursors {
 public:
  // A read that is up to `reach_bytes` behind or ahead of another belongs to the same place.
  GzipCursors(size_t places, size_t reach_bytes);

  // `number` tells the files apart. `from` is the last checkpoint at or before `offset`, if any.
  size_t read_at(const Object& file, uint64_t number, const std::optional<Checkpoint>& from,
                 uint64_t offset, std::span<uint8_t> into);
  // Makes reads throw, now and from now on.
  void cancel();
  [[nodiscard]] uint64_t inflated_bytes() const { return inflated_bytes_; }

 private:
  struct Cursor {
    uint64_t file = 0;
    // While it is busy, it is making the bytes from `start` to `end`. Then it rests at `end`.
    uint64_t start = 0;
    uint64_t end = 0;
    bool busy = false;
    std::optional<Inflater> inflater;
  };
  struct Passed {
    uint64_t file = 0;
    uint64_t offset = 0;
    std::shared_ptr<const Buffer> bytes;
  };
  using Cursors = std::list<Cursor>;

  Cursors::iterator best_cursor(uint64_t file, uint64_t checkpoint_offset, uint64_t offset);
  Cursors::iterator add_cursor();
  void keep(Passed passed);
  void check_cancelled() const;

  size_t capacity_;
  size_t reach_bytes_;
  std::atomic<bool> cancelled_ = false;
  std::atomic<uint64_t> inflated_bytes_ = 0;
  std::mutex mutex_;
  std::condition_variable rested_;
  // Both have the latest last.
  Cursors cursors_;
  std::deque<Passed> passed_;
  size_t passed_bytes_ = 0;
};

}  // namespace feedline::io
