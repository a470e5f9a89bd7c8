#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "record/reading.h"

namespace feedline::record {

// The cores on which the calling thread may run.
std::set<uint64_t> usable_cores();

// The host's memory and shared memory, and the time of some of its cores.
class HostCounters {
 public:
  HostCounters(std::string proc, std::string shm, std::set<uint64_t> cores);

  void read(Readings& readings);

 private:
  void read_shared_memory(Readings& readings);
  void read_cores(Readings& readings) const;

  std::string proc_;
  std::string shm_;
  std::set<uint64_t> cores_;
  std::optional<uint64_t> first_shm_bytes_;
};

}  // namespace feedline::record
