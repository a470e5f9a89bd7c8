#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>
#include <thread>

namespace feedline::dataset {

// The threads of one long piece of work, and the way to stop them.
class Crew {
 public:
  // `poll` is called about 20 times a second on the thread that made the crew. It stops the work by
  // throwing.
  explicit Crew(std::function<void()> poll = {}) : poll_(std::move(poll)) {}

  // Throws if the work should stop. Every thread calls it often.
  void check();
  // Runs task(0) to task(count - 1) in parallel. It throws the error of the lowest number that
  // failed, so the same bad data gives the same message. Tasks may not call this themselves.
  // By default it has a thread for each core.
  void run(size_t count, const std::function<void(size_t)>& task, size_t most_threads = 0);

 private:
  std::function<void()> poll_;
  std::thread::id owner_ = std::this_thread::get_id();
  std::chrono::steady_clock::time_point next_poll_;
  // Tasks with this number or a higher one should stop.
  std::atomic<size_t> stop_from_ = SIZE_MAX;
};

}  // namespace feedline::dataset
