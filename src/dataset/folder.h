#pragma once

#include <string>

#include "dataset/folder_index.h"

namespace feedline::dataset {

// Class folders, or a flat folder. `root` is absolute, or a URL.
IndexedSource open_folder(std::string root, const FolderOptions& options,
                          const std::shared_ptr<store::Store>& store, const std::string& cache,
                          Crew& crew);

}  // namespace feedline::dataset
