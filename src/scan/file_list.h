#pragma once

#include <memory>
#include <string>
#include <vector>

#include "dataset/source.h"

namespace feedline::scan {

// A sample for each path or URL, which is also its key. Any other column stands for the file.
std::shared_ptr<dataset::Source> file_list(std::vector<std::string> paths);

}  // namespace feedline::scan
