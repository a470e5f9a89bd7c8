#include "dataset/parquet_cache.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace feedline::dataset {
namespace {

// Threads overtake each other, so a group outlives its last row by this many reads.
constexpr uint64_t kGroupGraceReads = 256;
constexpr uint64_t kSpareGroups = 2;

}  // namespace

std::shared_ptr<ParquetCache> ParquetCache::make(Room room) {
  return {new ParquetCache(room), [](const ParquetCache* cache) {
            if (cache->process_ == ::getpid()) delete cache;
          }};
}

std::shared_ptr<const ParquetGroup> ParquetCache::get(uint64_t group, uint64_t row, uint64_t rows) {
  if (process_ != ::getpid()) {
    throw StorageError("This Parquet reader was made before a fork. Make a new one in the child.");
  }
  Dropped dropped;
  std::unique_lock lock(mutex_);
  ++now_;
  drop_spent(dropped);
  const std::shared_ptr<Entry> entry = request(group);
  entry->used_at = now_;
  entry->passed = false;
  if (entry->reads == 0) {
    if (const auto before = entries_.find(group - 1); before != entries_.end()) {
      before->second->passed = true;
    }
  }
  ++entry->waiters;
  settled_.wait(lock, [&] { return entry->settled || closed_; });
  --entry->waiters;
  if (!entry->settled) throw StorageError("Reading was cancelled.");
  ++entry->reads;
  if (!room_.keep) {
    if (row + 1 == rows && !std::exchange(entry->last_row_read, true)) {
      spent_.push_back({group, now_, entry});
    }
    if (entry->last_row_read && entry->reads >= rows) drop(group, entry, dropped);
  }
  if (entry->decoded) return entry->decoded;
  if (entry->damage) throw BadData(entry->failure);
  throw StorageError(entry->failure);
}

void ParquetCache::read_ahead(uint64_t group) {
  const std::scoped_lock lock(mutex_);
  request(group);
}

std::optional<uint64_t> ParquetCache::next_request() {
  std::unique_lock lock(mutex_);
  requested_.wait(lock, [&] { return closed_ || !requests_.empty(); });
  if (closed_) return std::nullopt;
  const uint64_t group = requests_.front();
  requests_.pop_front();
  return group;
}

void ParquetCache::deliver(uint64_t group, ParquetGroup decoded) {
  const uint64_t bytes = decoded.held_bytes();
  auto shared = std::make_shared<const ParquetGroup>(std::move(decoded));
  Dropped dropped;
  const std::scoped_lock lock(mutex_);
  entries_.at(group)->decoded = std::move(shared);
  settle(group, bytes, dropped);
}

void ParquetCache::fail(uint64_t group, std::string message, bool damage) {
  Dropped dropped;
  const std::scoped_lock lock(mutex_);
  const std::shared_ptr<Entry> entry = entries_.at(group);
  entry->failure = std::move(message);
  entry->damage = damage;
  settle(group, entry->failure.size(), dropped);
  if (!damage) drop(group, entry, dropped);
}

void ParquetCache::close() {
  if (process_ != ::getpid()) return;
  const std::scoped_lock lock(mutex_);
  closed_ = true;
  requested_.notify_all();
  settled_.notify_all();
}

bool ParquetCache::closed() {
  const std::scoped_lock lock(mutex_);
  return closed_;
}

std::shared_ptr<ParquetCache::Entry> ParquetCache::request(uint64_t group) {
  if (const auto found = entries_.find(group); found != entries_.end()) return found->second;
  auto entry = std::make_shared<Entry>();
  entry->used_at = now_;
  entries_.emplace(group, entry);
  requests_.push_back(group);
  requested_.notify_one();
  return entry;
}

void ParquetCache::settle(uint64_t group, uint64_t bytes, Dropped& dropped) {
  Entry& arrived = *entries_.at(group);
  arrived.settled = true;
  arrived.bytes = bytes;
  settled_.notify_all();
  held_bytes_ += bytes;
  // A footer's sizes are those of encoded values, which a dictionary can make far too small.
  largest_bytes_ = std::max(largest_bytes_, bytes);
  const uint64_t room_bytes =
      std::max(room_.least_bytes, (room_.places + kSpareGroups) * largest_bytes_);
  // Places take turns, so the group that was used longest ago may be the next one needed.
  const auto worth = [](const Entry& entry) {
    return std::pair(!entry.last_row_read && !entry.passed, entry.used_at);
  };
  while (held_bytes_ > room_bytes) {
    auto least = entries_.end();
    for (auto each = entries_.begin(); each != entries_.end(); ++each) {
      const Entry& entry = *each->second;
      if (!entry.settled || entry.waiters > 0 || each->first == group) continue;
      if (least == entries_.end() || worth(entry) < worth(*least->second)) least = each;
    }
    if (least == entries_.end()) return;
    drop(least->first, least->second, dropped);
  }
}

void ParquetCache::drop_spent(Dropped& dropped) {
  for (; !spent_.empty() && spent_.front().at + kGroupGraceReads < now_; spent_.pop_front()) {
    drop(spent_.front().group, spent_.front().entry.lock(), dropped);
  }
}

// The entry may have gone already, and another taken its place.
void ParquetCache::drop(uint64_t group, const std::shared_ptr<Entry>& entry, Dropped& dropped) {
  const auto found = entries_.find(group);
  if (found == entries_.end() || found->second != entry) return;
  held_bytes_ -= entry->bytes;
  dropped.push_back(entry);
  entries_.erase(found);
}

}  // namespace feedline::dataset
