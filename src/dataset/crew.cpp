#include "dataset/crew.h"

#include <sched.h>

#include <algorithm>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <vector>

#include "base/signals.h"

namespace feedline::dataset {
namespace {

constexpr std::chrono::milliseconds kPollInterval{50};

struct Stopped {};

thread_local size_t running_task = 0;

// More than the cores on a small machine, since indexing mostly waits for storage.
size_t crew_size() {
  cpu_set_t allowed;
  const int cores =
      ::sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 32;
  return std::clamp(cores, 4, 32);
}

}  // namespace

void Crew::check() {
  if (std::this_thread::get_id() != owner_) {
    if (running_task >= stop_from_) throw Stopped{};
  } else if (const auto now = std::chrono::steady_clock::now(); poll_ && now >= next_poll_) {
    next_poll_ = now + kPollInterval;
    poll_();
  }
}

void Crew::run(size_t count, const std::function<void(size_t)>& task, size_t most_threads) {
  if (count <= 1) {
    if (count == 1) task(0);
    return;
  }
  stop_from_ = count;
  std::atomic<size_t> next = 0;
  std::mutex mutex;
  std::condition_variable finished;
  size_t done = 0;
  std::exception_ptr failure;
  const auto work = [&] {
    try {
      while ((running_task = next++) < stop_from_) task(running_task);
    } catch (...) {
      const std::scoped_lock lock(mutex);
      if (running_task < stop_from_) {
        stop_from_ = running_task;
        failure = std::current_exception();
      }
    }
    const std::scoped_lock lock(mutex);
    ++done;
    finished.notify_one();
  };

  std::vector<std::jthread> threads;
  try {
    {
      const SignalsBlocked blocked;
      const size_t wanted = std::min(count, most_threads > 0 ? most_threads : crew_size());
      while (threads.size() < wanted) threads.emplace_back(work);
    }
    while (true) {
      check();
      std::unique_lock lock(mutex);
      if (finished.wait_for(lock, kPollInterval, [&] { return done == threads.size(); })) break;
    }
  } catch (...) {
    const std::scoped_lock lock(mutex);
    stop_from_ = 0;
    throw;
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace feedline::dataset
