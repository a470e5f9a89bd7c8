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

struct CachedIndex {
  std::shared_ptr<const Index> index;
  // What `build` returned.
  Extent root;
};

// The index in the folder `cache` that `key` names, made by `build` if it is missing, damaged or
// stale. Of the processes that ask at once, one builds and the others wait. `key` must hold all
// that the index depends on, apart from the state of what `build` watches.
CachedIndex cached_index(const std::string& cache, const std::string& kind,
                         const std::vector<std::string>& key, Crew& crew,
                         const std::function<Extent(IndexBuild&)>& build);

}  // namespace feedline::dataset
