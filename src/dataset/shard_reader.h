#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "dataset/columns.h"
#include "dataset/webdataset.h"

namespace feedline::dataset {

std::unique_ptr<Reader> make_shard_reader(std::shared_ptr<const WebDataset> source,
                                          std::vector<Selector> selectors, uint64_t places);

// As no_such_column, and it explains the first-dot rule where that is the likely cause.
std::string no_such_member(const std::string& holder, const Selector& selector,
                           std::span<const std::string> extensions);

}  // namespace feedline::dataset
