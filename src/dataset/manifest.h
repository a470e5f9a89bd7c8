#pragma once

#include <string>

#include "dataset/manifest_index.h"

namespace feedline::dataset {

// The rows of a CSV, TSV, JSON or JSON Lines file. `path` is absolute or a URL, and so is `root`,
// which the paths in media columns start from.
IndexedSource open_manifest(const std::string& path, std::string root,
                            const ManifestOptions& options,
                            const std::shared_ptr<store::Store>& store, const std::string& cache,
                            Crew& crew);

}  // namespace feedline::dataset
