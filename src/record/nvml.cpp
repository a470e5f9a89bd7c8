#include "record/nvml.h"

#include <dlfcn.h>

#include <algorithm>

namespace feedline::record {
namespace {

constexpr int kSuccess = 0;

template <typename Function>
bool look_up(void* library, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(::dlsym(library, name));
  return function != nullptr;
}

}  // namespace

// Laid out as nvmlUtilization_t and nvmlMemory_t.
struct Nvml::Utilization {
  unsigned gpu_percent = 0;
  unsigned memory_percent = 0;
};

struct Nvml::Memory {
  uint64_t total_bytes = 0;
  uint64_t free_bytes = 0;
  uint64_t used_bytes = 0;
};

Nvml::Nvml() {
  // Never closed, since the driver may leave threads running in it.
  void* const library = ::dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
  int (*start)() = nullptr;
  int (*shut_down)() = nullptr;
  int (*get_count)(unsigned*) = nullptr;
  int (*get_handle)(unsigned, void**) = nullptr;
  const bool whole = library != nullptr && look_up(library, "nvmlInit_v2", start) &&
                     look_up(library, "nvmlShutdown", shut_down) &&
                     look_up(library, "nvmlDeviceGetCount_v2", get_count) &&
                     look_up(library, "nvmlDeviceGetHandleByIndex_v2", get_handle) &&
                     look_up(library, "nvmlDeviceGetUtilizationRates", get_utilization_) &&
                     look_up(library, "nvmlDeviceGetMemoryInfo", get_memory_);
  if (!whole || start() != kSuccess) return;
  shut_down_ = shut_down;
  unsigned count = 0;
  if (get_count(&count) != kSuccess) return;
  for (unsigned index = 0; index < std::min(count, kMostGpus); ++index) {
    if (void* handle = nullptr; get_handle(index, &handle) == kSuccess) {
      gpus_.push_back({"gpu." + std::to_string(index), handle});
    }
  }
}

Nvml::~Nvml() {
  if (shut_down_ != nullptr) shut_down_();
}

void Nvml::read(Readings& readings) const {
  for (const Gpu& gpu : gpus_) {
    if (Utilization use; get_utilization_(gpu.handle, &use) == kSuccess) {
      readings.add(gpu.prefix + ".utilization_percent", use.gpu_percent);
    }
    if (Memory memory; get_memory_(gpu.handle, &memory) == kSuccess) {
      readings.add(gpu.prefix + ".memory_used_bytes", memory.used_bytes);
    }
  }
}

}  // namespace feedline::record
