#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

#include "loader/board.h"

namespace feedline::loader {

class Profile;

struct Threads {
  size_t reading = 1;
  size_t making = 1;
};

struct Backlog {
  size_t ready_batches = 0;
  size_t held_bytes = 0;
  // The mark between two epochs comes next.
  bool at_epoch_end = false;
};

// Loads batches from a cursor on, epoch after epoch. Its own threads read samples and make them,
// and never touch Python. What needs Python waits for threads that come and ask. Thread-safe.
class Scheduler {
 public:
  using Patience = std::chrono::milliseconds;

  Scheduler(std::shared_ptr<const Stages> stages, order::Cursor from, const Limits& limits,
            Threads threads, std::shared_ptr<Profile> profile = nullptr);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  ~Scheduler();

  [[nodiscard]] const Stages& stages() const;
  [[nodiscard]] Backlog backlog() const;
  [[nodiscard]] bool closed() const;

  // The next batch in order. Null if it is not ready in time, or the scheduler is closed.
  std::shared_ptr<Batch> next(Patience patience);

  // None if there is none in time, or the scheduler is closed. Each must be answered by one of the
  // two calls below, and only a sample can fail.
  std::optional<Task> python_task(Patience patience);
  void done_in_python(const Task& task, size_t bytes);
  void failed_in_python(const Task& task, Failure failure);

  // Returns within half a second: a thread that is stuck in a read is left behind. In a forked
  // child nothing else may be called.
  void close();

 private:
  struct Shared;

  void start(void (Shared::*work)());

  std::shared_ptr<Shared> shared_;
  std::unique_ptr<std::vector<std::thread>> threads_;
  pid_t owner_;
};

}  // namespace feedline::loader
