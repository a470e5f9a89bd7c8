#pragma once

#include <memory>
#include <string>
#include <vector>

#include "dataset/shard_set.h"

namespace feedline::dataset {

// Reads shards forwards, at about `places` places. Of the samples that it passes, it keeps those
// that have been announced. Any other that lies behind costs a new pass from its shard's start.
// `notes` is the file of a streamed source's ShardCounts.
std::unique_ptr<Reader> make_walking_reader(std::shared_ptr<const ShardSet> source,
                                            std::vector<Selector> selectors, uint64_t places,
                                            std::string notes);

}  // namespace feedline::dataset
