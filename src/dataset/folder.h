#pragma once

#include <string>
#include <vector>

#include "dataset/index_cache.h"

namespace feedline::dataset {

// Class folders, or a flat folder. `root` is absolute, and `extensions` are like ".jpg".
IndexedSource open_folder(std::string root, const std::vector<std::string>& extensions,
                          const std::string& cache, Crew& crew);

}  // namespace feedline::dataset
