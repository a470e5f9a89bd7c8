#pragma once

#include <set>
#include <string>

#include "record/reading.h"

namespace feedline::record {

// The traffic of this network namespace, on the loopback and on interfaces that have carried any.
class NetworkCounters {
 public:
  // A log has few names. If there are more interfaces, the busiest are followed.
  static constexpr size_t kMostInterfaces = 16;

  explicit NetworkCounters(const std::string& proc) : path_(proc + "/net/dev") {}

  void read(Readings& readings);

 private:
  std::string path_;
  std::set<std::string> followed_;
};

}  // namespace feedline::record
