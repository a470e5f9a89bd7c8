#include "record/host_counters.h"

#include <sched.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <array>
#include <utility>

#include "record/kernel_text.h"

namespace feedline::record {

std::set<uint64_t> usable_cores() {
  std::array<cpu_set_t, 8> mask{};  // One holds 1,024 cores, and Linux allows 8,192.
  std::set<uint64_t> cores;
  if (::sched_getaffinity(0, sizeof(mask), mask.data()) != 0) return cores;
  for (size_t core = 0; core < mask.size() * CPU_SETSIZE; ++core) {
    if (CPU_ISSET_S(core, sizeof(mask), mask.data())) cores.insert(core);
  }
  return cores;
}

HostCounters::HostCounters(std::string proc, std::string shm, std::set<uint64_t> cores)
    : proc_(std::move(proc)), shm_(std::move(shm)), cores_(std::move(cores)) {}

void HostCounters::read_shared_memory(Readings& readings) {
  struct statvfs mount{};
  // A tmpfs with no limit counts no blocks.
  if (::statvfs(shm_.c_str(), &mount) != 0 || mount.f_blocks == 0) return;
  const uint64_t used = (mount.f_blocks - mount.f_bfree) * mount.f_frsize;
  if (!first_shm_bytes_) first_shm_bytes_ = used;
  readings.add("shm_size_bytes", mount.f_blocks, mount.f_frsize);
  readings.add("shm_used_bytes", used);
  readings.add("shm_added_bytes", used - std::min(used, *first_shm_bytes_));
}

void HostCounters::read_cores(Readings& readings) const {
  enum Field : uint8_t { kUser = 1, kNice, kSystem, kIdle, kIoWait, kIrq, kSoftIrq, kSteal };
  const std::string text = read_kernel_text(proc_ + "/stat");
  uint64_t cores = 0;
  uint64_t busy_ticks = 0;
  uint64_t steal_ticks = 0;
  for (const std::string_view line : split(text, '\n')) {
    if (!line.starts_with("cpu")) break;
    const auto fields = split(line, ' ');
    const auto core = parse_count(fields[0].substr(3));
    if (!core || !cores_.contains(*core) || fields.size() <= kSteal) continue;
    ++cores;
    for (const Field busy : {kUser, kNice, kSystem, kIrq, kSoftIrq}) {
      busy_ticks += parse_count(fields[busy]).value_or(0);
    }
    steal_ticks += parse_count(fields[kSteal]).value_or(0);
  }
  // Some sandboxes list the cores and count nothing.
  if (busy_ticks == 0) return;
  readings.add("usable_cores", cores);
  readings.add("cores_busy_ns_total", busy_ticks, clock_tick_ns());
  readings.add("cores_steal_ns_total", steal_ticks, clock_tick_ns());
}

void HostCounters::read(Readings& readings) {
  readings.add("memory_available_bytes",
               find_count(read_kernel_text(proc_ + "/meminfo"), "MemAvailable:"), kKilobyte);
  read_shared_memory(readings);
  read_cores(readings);
}

}  // namespace feedline::record
