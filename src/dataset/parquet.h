#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "dataset/parquet_cache.h"
#include "dataset/source.h"
#include "store/access.h"

namespace feedline::dataset {

struct ParquetFile {
  // Absolute, or a URL.
  std::string path;
  // Unique in the data set, and the same in a copy of it.
  std::string name;
  // None is zero. Groups are numbered through all the files.
  std::vector<uint64_t> group_rows;
};

// Which columns of a decoded group answer one Column.
struct ParquetPick {
  struct Part {
    size_t column;
    std::string name;
  };

  std::vector<Part> parts;
  // A list of all that are not null. Otherwise, the first.
  bool all = false;
};

// Starts threads that decode the columns for the cache until it closes, and gives a pick for each.
// Throws BadData for a column that cannot be read. It may be destroyed on any thread.
using StartParquetDecoding = std::function<std::vector<ParquetPick>(
    const std::vector<Column>&, uint64_t places, const std::shared_ptr<ParquetCache>&,
    const std::shared_ptr<store::Access>&)>;

// With no `place_bytes` in the locality, groups stay cached. `cache_bytes` is the cache's least
// room.
std::shared_ptr<Source> parquet_source(std::vector<ParquetFile> files, Locality locality,
                                       uint64_t cache_bytes, StartParquetDecoding start,
                                       store::Home home, Distance distance);

}  // namespace feedline::dataset
