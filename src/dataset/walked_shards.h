#pragma once

#include <string>
#include <vector>

#include "dataset/index_cache.h"
#include "dataset/shard_set.h"

namespace feedline::dataset {

// Shards with no index, which are read forwards as training goes on. Only the starts of a few are
// read now. With no `counts`, the source is streamed, and its size is an estimate.
IndexedSource open_walked(ShardList list, std::vector<uint64_t> counts, const std::string& cache,
                          Crew& crew);

}  // namespace feedline::dataset
