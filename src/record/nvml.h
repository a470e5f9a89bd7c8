#pragma once

#include <string>
#include <vector>

#include "record/reading.h"

namespace feedline::record {

// The host's NVIDIA GPUs, through the driver's own library, which makes no CUDA context. Without
// the library there are no readings.
class Nvml {
 public:
  static constexpr unsigned kMostGpus = 32;

  Nvml();
  Nvml(const Nvml&) = delete;
  Nvml& operator=(const Nvml&) = delete;
  ~Nvml();

  void read(Readings& readings) const;

 private:
  struct Utilization;
  struct Memory;
  struct Gpu {
    std::string prefix;
    void* handle = nullptr;
  };

  int (*shut_down_)() = nullptr;  // Set once the library has started.
  int (*get_utilization_)(void*, Utilization*) = nullptr;
  int (*get_memory_)(void*, Memory*) = nullptr;
  std::vector<Gpu> gpus_;
};

}  // namespace feedline::record
