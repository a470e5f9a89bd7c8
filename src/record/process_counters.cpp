#include "record/process_counters.h"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <ctime>
#include <utility>

#include "base/clock.h"
#include "record/kernel_text.h"

namespace feedline::record {
namespace {

bool is_procfs(const std::string& path) {
  struct statfs system{};
  return ::statfs(path.c_str(), &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

std::optional<uint64_t> find_sum(std::string_view text, std::string_view key,
                                 std::string_view other_key) {
  const auto count = find_count(text, key);
  if (!count) return std::nullopt;
  return *count + find_count(text, other_key).value_or(0);
}

}  // namespace

ProcessCounters::ProcessCounters(const std::string& proc, uint32_t pid)
    : folder_(proc + '/' + std::to_string(pid)), pid_(pid), is_procfs_(is_procfs(proc)) {}

// The clock counts nanoseconds, where the file counts hundredths of a second.
uint64_t ProcessCounters::cpu_ns(const ProcessStat& stat) const {
  clockid_t clock = 0;
  timespec time{};
  if (is_procfs_ && ::clock_getcpuclockid(static_cast<pid_t>(pid_), &clock) == 0 &&
      ::clock_gettime(clock, &time) == 0) {
    return ns_of(time);
  }
  return stat.cpu_ticks * clock_tick_ns();
}

std::optional<uint64_t> ProcessCounters::descriptors() const {
  const std::string folder = folder_ + "/fd";
  // Since Linux 6.2 the folder's size is the count, which saves listing thousands of entries.
  struct stat status{};
  if (is_procfs_ && ::stat(folder.c_str(), &status) == 0 && status.st_size > 0) {
    return status.st_size;
  }
  const size_t listed = list_ids(folder).size();
  if (listed == 0) return std::nullopt;
  return listed;
}

// The kernel forgets a thread's delay when it ends, so each thread's increases are added up here.
std::optional<uint64_t> ProcessCounters::run_delay_ns(const ProcessStat& stat) {
  const auto threads = stat.threads == 1 ? std::vector{pid_} : list_ids(folder_ + "/task");
  for (const uint32_t thread : threads) {
    const std::string text =
        read_kernel_text(folder_ + "/task/" + std::to_string(thread) + "/schedstat");
    const auto fields = split(text, ' ');
    // A kernel that keeps no such statistics says that the thread has never run.
    if (fields.size() < 3 || parse_count(fields[2]).value_or(0) == 0) continue;
    const uint64_t now = parse_count(fields[1]).value_or(0);
    const uint64_t before = std::exchange(thread_delays_ns_[thread], now);
    run_delay_ns_ = run_delay_ns_.value_or(0) + (now >= before ? now - before : now);
  }
  // A listing can miss a thread while others end, and one that is forgotten would count twice.
  if (thread_delays_ns_.size() > (2 * stat.threads) + 64 && !threads.empty()) {
    const std::set<uint32_t> living(threads.begin(), threads.end());
    std::erase_if(thread_delays_ns_,
                  [&](const auto& each) { return !living.contains(each.first); });
  }
  return run_delay_ns_;
}

Readings ProcessCounters::read(const ProcessStat& stat) {
  Readings readings;
  cpu_ns_ = std::max(cpu_ns_, cpu_ns(stat));
  readings.add("cpu_ns_total", cpu_ns_);
  readings.add("run_delay_ns_total", run_delay_ns(stat));
  readings.add("major_faults_total", stat.major_faults);

  const std::string status = read_kernel_text(folder_ + "/status");
  const auto rss = find_count(status, "VmRSS:");
  if (!rss) return readings;  // It is ending, and its levels would read as zero.
  readings.add("rss_bytes", rss, kKilobyte);
  readings.add("peak_rss_bytes", find_count(status, "VmHWM:"), kKilobyte);
  readings.add("anonymous_bytes", find_count(status, "RssAnon:"), kKilobyte);
  readings.add("shared_bytes", find_count(status, "RssShmem:"), kKilobyte);
  readings.add("locked_bytes", find_sum(status, "VmLck:", "VmPin:"), kKilobyte);
  readings.add("descriptors", descriptors());
  readings.add("threads", stat.threads);
  return readings;
}

Readings ProcessCounters::read_pages() const {
  const std::string rollup = read_kernel_text(folder_ + "/smaps_rollup");
  Readings readings;
  readings.add("pss_bytes", find_count(rollup, "Pss:"), kKilobyte);
  readings.add("private_bytes", find_sum(rollup, "Private_Dirty:", "Private_Clean:"), kKilobyte);
  return readings;
}

}  // namespace feedline::record
