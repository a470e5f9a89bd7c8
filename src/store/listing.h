#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "store/store.h"

namespace feedline::store {

struct Listed {
  // A plain path from the folder that was listed. That of a folder ends in a slash.
  std::string name;
  // A web server's page tells nothing of it.
  Stamp stamp;
};

// The links of a server's index page that lead to the folder's own files and folders.
std::vector<Listed> parse_index_page(std::string_view html);

// What lies in `folder`, which ends in a slash, and has a name that starts with `start`. With
// `deep` it is the files at any depth, and otherwise the files and folders right there.
void list(Store& store, const std::string& folder, const std::string& start, bool deep,
          const Check& check, const std::function<void(Listed)>& receiver);

}  // namespace feedline::store
