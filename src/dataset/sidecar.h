#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "dataset/index_cache.h"
#include "dataset/shard_set.h"

namespace feedline::dataset {

// One shard, as the catalogue and its sidecar describe it.
struct ShardSummary {
  uint64_t samples = 0;
  // As it enters the digest of a WebDataset.
  uint64_t digest = 0;
  std::vector<std::string> extensions;
  // The file's content. Empty for a shard with gzip or hard links, which a sidecar cannot describe.
  std::string sidecar;
};

// Reads all its headers. `scratch` is a path that it may use meanwhile.
ShardSummary summarise_shard(const store::Stamped& shard, const store::Access& access,
                             const std::string& scratch, Crew& crew);

// Shards with an index beside each, of which only the parts that are needed are fetched.
// `digests` are those of the summaries.
IndexedSource open_with_sidecars(ShardList list, const std::vector<uint64_t>& counts,
                                 const std::vector<uint64_t>& digests,
                                 std::vector<std::string> sidecars,
                                 std::vector<std::string> extensions);

}  // namespace feedline::dataset
