#include "io/gzip_cursors.h"

#include <algorithm>

#include "base/error.h"

namespace feedline::io {
namespace {

constexpr size_t kReachesKept = 8;
constexpr size_t kMostPiecesKept = 256;

}  // namespace

// The spare cursors are for places that have ended, which look like those that are only slow.
GzipCursors::GzipCursors(size_t places, size_t reach_bytes)
    : capacity_(places + (places / 4) + 2), reach_bytes_(reach_bytes) {}

size_t GzipCursors::read_at(const Object& file, uint64_t number,
                            const std::optional<Checkpoint>& from, uint64_t offset,
                            std::span<uint8_t> into) {
  const uint64_t checkpoint_offset = from ? from->inflated_offset : 0;
  const uint64_t end = offset + into.size();
  std::unique_lock lock(mutex_);
  auto cursor = cursors_.end();
  while (true) {
    check_cancelled();
    const auto held = std::ranges::find_if(passed_, [&](const Passed& each) {
      return each.file == number && each.offset <= offset &&
             end <= each.offset + each.bytes->size();
    });
    if (held != passed_.end()) {
      // Shares the piece, which may be dropped during the copy.
      const std::shared_ptr<const uint8_t> bytes(held->bytes,
                                                 held->bytes->data() + (offset - held->offset));
      lock.unlock();
      std::copy_n(bytes.get(), into.size(), into.data());
      return into.size();
    }
    cursor = best_cursor(number, checkpoint_offset, offset);
    if (cursor == cursors_.end() || !cursor->busy) break;
    rested_.wait(lock);
  }
  const uint64_t first = cursor == cursors_.end() ? checkpoint_offset : cursor->end;
  if (cursor == cursors_.end()) cursor = add_cursor();
  const uint64_t start = offset - std::min<uint64_t>(offset - first, reach_bytes_);
  cursor->file = number;
  cursor->start = start;
  cursor->end = end;
  cursor->busy = true;
  lock.unlock();

  try {
    std::optional<Inflater>& slot = cursor->inflater;
    if (!slot) slot = from ? Inflater(*from) : Inflater();
    Inflater& inflater = *slot;
    inflater.skip_to(file, start, [this] { check_cancelled(); });
    Buffer passed = start < offset ? Buffer(offset - start) : Buffer();
    passed.shrink(inflater.read(file, {passed.data(), passed.size()}));
    const size_t done = inflater.read(file, into);
    inflated_bytes_ += inflater.offset() - first;

    lock.lock();
    if (passed.size() > 0) keep({number, start, std::make_shared<const Buffer>(std::move(passed))});
    cursor->busy = false;
    cursors_.splice(cursors_.end(), cursors_, cursor);
    rested_.notify_all();
    return done;
  } catch (...) {
    if (!lock.owns_lock()) lock.lock();
    cursors_.erase(cursor);
    rested_.notify_all();
    throw;
  }
}

GzipCursors::Cursors::iterator GzipCursors::best_cursor(uint64_t file, uint64_t checkpoint_offset,
                                                        uint64_t offset) {
  auto best = cursors_.end();
  for (auto each = cursors_.begin(); each != cursors_.end(); ++each) {
    if (each->file != file) continue;
    if (each->busy && each->start <= offset && offset < each->end) return each;
    if (each->end > offset) continue;
    // Within reach, the bytes between will be asked for soon, so going on wastes none.
    const bool useful = each->end >= checkpoint_offset || offset - each->end <= reach_bytes_;
    if (useful && (best == cursors_.end() || each->end > best->end)) best = each;
  }
  return best;
}

GzipCursors::Cursors::iterator GzipCursors::add_cursor() {
  if (cursors_.size() >= capacity_) {
    const auto oldest = std::ranges::find(cursors_, false, &Cursor::busy);
    if (oldest != cursors_.end()) cursors_.erase(oldest);
  }
  cursors_.emplace_back();
  return std::prev(cursors_.end());
}

void GzipCursors::keep(Passed passed) {
  passed_bytes_ += passed.bytes->size();
  passed_.push_back(std::move(passed));
  while (passed_bytes_ > kReachesKept * reach_bytes_ || passed_.size() > kMostPiecesKept) {
    passed_bytes_ -= passed_.front().bytes->size();
    passed_.pop_front();
  }
}

void GzipCursors::cancel() {
  const std::scoped_lock lock(mutex_);
  cancelled_ = true;
  rested_.notify_all();
}

void GzipCursors::check_cancelled() const {
  if (cancelled_) fail_as_cancelled();
}

}  // namespace feedline::io
