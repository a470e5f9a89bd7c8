#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "record/reading.h"

namespace feedline::record {

// The memory and CPU controllers over a process, each under cgroup v1 or v2.
class Cgroup {
 public:
  struct Folder {
    std::string path;
    bool is_v2 = false;
  };

  Cgroup(const std::string& proc, uint32_t pid);

  void read(Readings& readings) const;

 private:
  std::optional<Folder> memory_;
  // Throttling is counted where the quota is set: this is the ancestor with the tightest one.
  std::optional<Folder> quota_;
};

}  // namespace feedline::record
