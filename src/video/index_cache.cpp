#include "video/index_cache.h"

#include <list>
#include <mutex>
#include <unordered_map>
#include <utility>

namespace feedline::video {
namespace {

struct IndexCache {
  using Items = std::list<std::pair<std::string, std::shared_ptr<const Index>>>;

  // Only ever tried, since a fork may have left it held.
  std::mutex mutex;
  Items recent_first;
  std::unordered_map<std::string, Items::iterator> by_identity;
  size_t bytes = 0;

  void drop(Items::iterator item) {
    bytes -= item->second->memory_bytes();
    by_identity.erase(item->first);
    recent_first.erase(item);
  }
};

// Never destroyed, since threads may still be decoding while the process ends. Made at
// loading, since a fork could leave the guard of a later initialisation held.
IndexCache* const index_cache = new IndexCache;  // NOLINT(bugprone-throwing-static-initialization)

}  // namespace

std::shared_ptr<const Index> remembered_index(const std::string& identity) {
  const std::unique_lock lock(index_cache->mutex, std::try_to_lock);
  if (!lock) return nullptr;
  const auto found = index_cache->by_identity.find(identity);
  if (found == index_cache->by_identity.end()) return nullptr;
  IndexCache::Items& items = index_cache->recent_first;
  items.splice(items.begin(), items, found->second);
  return items.front().second;
}

void remember_index(const std::string& identity, std::shared_ptr<const Index> index) {
  constexpr size_t kMostBytes = size_t{64} << 20;
  const size_t bytes = index->memory_bytes();
  if (identity.empty() || bytes > kMostBytes) return;
  const std::unique_lock lock(index_cache->mutex, std::try_to_lock);
  if (!lock) return;
  IndexCache& cache = *index_cache;
  if (const auto old = cache.by_identity.find(identity); old != cache.by_identity.end()) {
    cache.drop(old->second);
  }
  while (cache.bytes + bytes > kMostBytes) cache.drop(std::prev(cache.recent_first.end()));
  cache.recent_first.emplace_front(identity, std::move(index));
  cache.by_identity.emplace(identity, cache.recent_first.begin());
  cache.bytes += bytes;
}

}  // namespace feedline::video
