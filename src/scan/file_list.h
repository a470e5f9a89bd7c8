#pragma once

#include <memory>
#include <string>
#include <vector>

#include "dataset/source.h"
#include "store/store.h"

namespace feedline::scan {

// A sample for each path or URL, which is also its key. Any other column stands for the file.
std::shared_ptr<dataset::Source> file_list(std::vector<std::string> paths,
                                           std::shared_ptr<store::Store> store);

}  // namespace feedline::scan
