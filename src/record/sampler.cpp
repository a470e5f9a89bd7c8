#include "record/sampler.h"

#include <pthread.h>

#include <chrono>
#include <condition_variable>
#include <optional>

#include "base/clock.h"
#include "base/signals.h"
#include "record/cgroup.h"
#include "record/host_counters.h"
#include "record/job_counters.h"
#include "record/network_counters.h"
#include "record/nvml.h"
#include "record/pace.h"
#include "record/reading_log.h"

namespace feedline::record {
namespace {

constexpr const char* kProc = "/proc";

template <typename Count>
double seconds(Count nanoseconds) {
  return static_cast<double>(nanoseconds) / 1e9;
}

}  // namespace

class Sampler::Watch {
 public:
  Watch(const std::filesystem::path& path, uint32_t root_pid, size_t most_bytes)
      : log_(path, most_bytes), job_(kProc, root_pid), cgroup_(kProc, root_pid) {}

  void run() noexcept {
    ::pthread_setname_np(::pthread_self(), "feedline-sample");
    for (bool last = false;;) {
      double interval_s = 1;
      try {
        interval_s = tick(last);
      } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
        // Memory is short. The next tick may fare better.
      }
      if (last || log_.room() == 0) return;
      std::unique_lock lock(mutex_);
      last = wake_.wait_for(lock, std::chrono::duration<double>(interval_s), [&] { return ends_; });
    }
  }

  void ask_to_end() {
    const std::scoped_lock lock(mutex_);
    ends_ = true;
    wake_.notify_one();
  }

 private:
  // Returns the seconds until the next one.
  double tick(bool last) {
    const double now_s = seconds(now_ns() - started_ns_);
    const size_t room = log_.room();
    job_.tick(log_);
    read_host();
    const double cost_s = seconds(thread_cpu_ns() - spent_ns_);
    growth_.ticked(job_.anonymous_bytes());
    const bool paced = sweeps_.is_due(now_s, job_.fewest_sweeps());
    if (last ? sweeps_.is_brief() : paced || growth_.is_due(now_s)) sweep(now_s, paced);
    // The driver can take seconds to start, which must not delay the first reading.
    if (!nvml_) nvml_.emplace();
    spent_ns_ = thread_cpu_ns();
    return ticks_.interval_s(now_s, cost_s, room - log_.room(), log_.room());
  }

  void sweep(double now_s, bool paced) {
    const uint64_t before_ns = thread_cpu_ns();
    const uint64_t pss_bytes = job_.sweep(log_);
    const double cost_s = seconds(thread_cpu_ns() - before_ns);
    sweeps_.swept(now_s, cost_s, paced);
    growth_.swept(now_s, cost_s, pss_bytes);
  }

  void read_host() {
    const int64_t at_ns = now_ns();
    Readings readings;
    host_.read(readings);
    network_.read(readings);
    cgroup_.read(readings);
    if (nvml_) nvml_->read(readings);
    readings.add("sampler_cpu_ns_total", thread_cpu_ns());
    log_.write(at_ns, 0, readings);
  }

  ReadingLog log_;
  JobCounters job_;
  Cgroup cgroup_;
  HostCounters host_{kProc, "/dev/shm", usable_cores()};
  NetworkCounters network_{kProc};
  std::optional<Nvml> nvml_;

  TickPace ticks_{usable_cores().size()};
  SweepPace sweeps_{usable_cores().size()};
  GrowthPace growth_;
  int64_t started_ns_ = now_ns();
  uint64_t spent_ns_ = 0;  // The thread's CPU time at the end of the last tick.

  std::mutex mutex_;
  std::condition_variable wake_;
  bool ends_ = false;
};

Sampler::Sampler(const std::filesystem::path& path, uint32_t root_pid, size_t most_bytes)
    : watch_(std::make_unique<Watch>(path, root_pid, most_bytes)) {
  const SignalsBlocked blocked;
  thread_ = std::thread(&Watch::run, watch_.get());
}

Sampler::~Sampler() {
  stop();
}

void Sampler::stop() {
  const std::scoped_lock lock(stopping_);
  if (!watch_) return;
  watch_->ask_to_end();
  thread_.join();
  watch_.reset();
}

}  // namespace feedline::record
