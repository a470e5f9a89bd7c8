#pragma once

#include <memory>
#include <vector>

#include "dataset/columns.h"
#include "dataset/webdataset.h"

namespace feedline::dataset {

// For files, and for gzip wherever it lies.
std::unique_ptr<Reader> make_shard_reader(std::shared_ptr<const WebDataset> source,
                                          std::vector<Selector> selectors, uint64_t places);

}  // namespace feedline::dataset
