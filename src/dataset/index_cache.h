#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "dataset/crew.h"
#include "dataset/entries.h"
#include "dataset/index_file.h"
#include "dataset/source.h"
#include "io/object.h"
#include "store/access.h"

namespace feedline::dataset {

// A source, and what its maker should know of it.
struct IndexedSource {
  std::shared_ptr<Source> source;
  // Covers the samples and their order, and no path or time.
  uint64_t digest = 0;
  std::vector<std::string> columns;
  std::vector<std::string> classes;
  // What was left out or assumed, where the user may not expect it.
  std::vector<std::string> warnings;
};

// An index that is being made.
class IndexBuild {
 public:
  IndexBuild(IndexWriter& out, Crew& crew) : out_(&out), crew_(&crew), watched_(out) {}

  [[nodiscard]] IndexWriter& out() const { return *out_; }
  [[nodiscard]] Crew& crew() const { return *crew_; }
  // Call it before reading a file or folder: the index goes stale when that changes. Thread-safe.
  io::Version watch(const std::string& path);

  Extent finish_watched() { return watched_.finish_table(); }

 private:
  IndexWriter* out_;
  Crew* crew_;
  std::mutex mutex_;
  EntryWriter watched_;
};

// For the crew's own reads, which end when it is stopped, and do not enter the cache.
inline std::shared_ptr<store::Access> indexing_access(std::shared_ptr<store::Store> store,
                                                      Crew& crew) {
  return std::make_shared<store::Access>(store::Home{std::move(store), nullptr},
                                         [&crew] { crew.check(); });
}

struct CachedIndex {
  std::shared_ptr<const Index> index;
  // What `build` returned.
  Extent root;
};

enum class Reuse : uint8_t {
  kWhileFresh,
  // For data whose changes show only to a new build. The processes that ask at once still share it.
  kOnlyIfJustBuilt,
};

// The index in the folder `cache` that `key` names, made by `build` if it is missing, damaged or
// stale. Of the processes that ask at once, one builds and the others wait. `key` must hold all
// that the index depends on, apart from the state of what `build` watches.
CachedIndex cached_index(const std::string& cache, const std::string& kind,
                         const std::vector<std::string>& key, Crew& crew,
                         const std::function<Extent(IndexBuild&)>& build,
                         Reuse reuse = Reuse::kWhileFresh);

}  // namespace feedline::dataset
