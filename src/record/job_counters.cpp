#include "record/job_counters.h"

#include <algorithm>
#include <utility>

#include "base/clock.h"
#include "record/kernel_text.h"

namespace feedline::record {
namespace {

int64_t age_ns(const ProcessStat& stat) {
  const uint64_t uptime_ns = clock_ns(CLOCK_BOOTTIME);
  return static_cast<int64_t>(uptime_ns -
                              std::min(uptime_ns, stat.started_ticks * clock_tick_ns()));
}

Readings totals_at_birth(const Readings& readings) {
  Readings zeros;
  for (const Readings::Entry& entry : readings.entries()) {
    if (is_total(entry.name)) zeros.add(entry.name, 0);
  }
  return zeros;
}

void add_increase(std::optional<uint64_t>& sum, uint64_t& before, std::optional<uint64_t> now) {
  if (now) sum = sum.value_or(0) + *now - std::exchange(before, *now);
}

}  // namespace

void JobCounters::read(uint32_t pid, const ProcessStat& stat, Process& process, ReadingLog& log) {
  const int64_t at_ns = now_ns();
  const Readings readings = process.counters.read(stat);
  uint8_t flags = process.ticks++ == 0 ? kNewProcess : 0;
  // Without this, a worker's start-up would be in no interval between two readings.
  if (flags == kNewProcess && last_tick_ns_) {
    log.write(std::max(at_ns - age_ns(stat), *last_tick_ns_), pid, totals_at_birth(readings),
              std::exchange(flags, 0));
  }
  log.write(at_ns, pid, readings, flags);
  add_increase(cpu_ns_, process.cpu_ns, readings.find("cpu_ns_total"));
  add_increase(run_delay_ns_, process.run_delay_ns, readings.find("run_delay_ns_total"));
  anonymous_bytes_ += readings.find("anonymous_bytes").value_or(0);
  process.ended = stat.ended;
}

uint64_t JobCounters::unread_cpu_ns(const ProcessTree::Members& members, uint64_t gone_ns) {
  uint64_t reaped_ns = 0;
  for (const auto& [pid, stat] : members) {
    uint64_t& before_ns = processes_.at(pid).reaped_cpu_ns;
    const uint64_t now_ns = std::max(before_ns, stat.reaped_cpu_ticks * clock_tick_ns());
    reaped_ns += now_ns - std::exchange(before_ns, now_ns);
  }
  reaped_ns -= std::min(reaped_ns, gone_before_ns_);
  const uint64_t counted_ns = std::min(reaped_ns, gone_ns);
  gone_before_ns_ = gone_ns - counted_ns;
  return reaped_ns - counted_ns;
}

void JobCounters::tick(ReadingLog& log) {
  const int64_t at_ns = now_ns();
  const ProcessTree::Members& members = tree_.refresh();
  uint64_t gone_ns = 0;
  std::erase_if(processes_, [&](const auto& each) {
    const auto& [pid, process] = each;
    const auto member = members.find(pid);
    const bool gone =
        member == members.end() || member->second.started_ticks != process.started_ticks;
    if (gone) gone_ns += process.cpu_ns + process.reaped_cpu_ns;
    return gone;
  });
  anonymous_bytes_ = 0;
  for (const auto& [pid, stat] : members) {
    auto known = processes_.find(pid);
    if (known == processes_.end()) {
      known = processes_.emplace(pid, Process{{proc_, pid}, stat.started_ticks}).first;
    }
    if (!known->second.ended) read(pid, stat, known->second, log);
  }
  last_tick_ns_ = at_ns;
  // With nobody left to read, the job would seem to have idled since the last tick.
  if (members.empty()) return;
  if (cpu_ns_) *cpu_ns_ += unread_cpu_ns(members, gone_ns);

  Readings sums;
  sums.add("job_cpu_ns_total", cpu_ns_);
  // A runnable thread is either on a core or waiting for one.
  if (cpu_ns_ && run_delay_ns_) sums.add("job_runnable_ns_total", *cpu_ns_ + *run_delay_ns_);
  log.write(now_ns(), 0, sums);
}

uint64_t JobCounters::sweep(ReadingLog& log) {
  std::optional<uint64_t> pss_bytes;
  for (auto& [pid, process] : processes_) {
    if (process.ended) continue;
    ++process.sweeps;
    const Readings readings = process.counters.read_pages();
    log.write(now_ns(), pid, readings);
    if (const auto own = readings.find("pss_bytes")) pss_bytes = pss_bytes.value_or(0) + *own;
  }
  Readings sums;
  sums.add("job_pss_bytes", pss_bytes);
  log.write(now_ns(), 0, sums);
  return pss_bytes.value_or(0);
}

// Waiting a tick lets a loader's workers share one sweep, and spends none on a brief subprocess.
size_t JobCounters::fewest_sweeps() const {
  size_t fewest = SIZE_MAX;
  for (const auto& [pid, process] : processes_) {
    if (process.ticks > 1 && !process.ended) fewest = std::min(fewest, process.sweeps);
  }
  return fewest;
}

}  // namespace feedline::record
