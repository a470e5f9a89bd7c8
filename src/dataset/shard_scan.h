#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "dataset/shard_index.h"

namespace feedline::dataset {

struct ExtensionUse {
  std::string name;
  uint64_t bytes = 0;
};

struct ScannedShard {
  Shard shard;
  TablePart samples;
  // In the order of their first use.
  std::vector<ExtensionUse> extensions;
  uint64_t bytes = 0;
  uint64_t symbolic_links = 0;
  uint64_t digest = 0;
};

// Reads one shard's headers, and writes its part of the index. Leaves `version` to the caller.
ScannedShard scan_shard(const io::Object& file, uint32_t number, uint64_t checkpoint_span_bytes,
                        IndexBuild& build);

}  // namespace feedline::dataset
