#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "scan/sample.h"

namespace feedline::pack {

// What becomes of a sample's values.
struct Naming {
  // Whether they are members already, and keep their names.
  bool keeps_members = false;
  // Whether they are gathered in a member `json`.
  bool writes_json = false;
  // The values that are also the members `txt` and `cls`.
  std::optional<std::string> caption;
  std::optional<std::string> label;
  // By column: the stem of the member for a value that is bytes, which JSON cannot hold.
  std::map<std::string, std::string> stems;
  // Members that are left out.
  std::vector<std::string> dropped;
};

struct Member {
  std::string extension;
  // kUnread, or else it holds its bytes.
  dataset::Cell cell;
};

// Takes the sample's cells. Throws BadData if two members would have one name.
std::vector<Member> members_of(scan::Sample& sample, const Naming& naming);

}  // namespace feedline::pack
