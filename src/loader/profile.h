#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "loader/board.h"
#include "record/event.h"

namespace feedline::loader {

// Writes one scheduler's events for `feedline profile`. Without that command there is none.
class Profile {
 public:
  // Stores the sample's name in the log, and gives the number of that text.
  using Naming = std::function<uint64_t(order::SampleId)>;

  // With `repeats`, an epoch has some samples twice, so each is known by its position.
  Profile(record::Name loader, size_t reading_threads, size_t making_threads, bool repeats);

  // The events from now on are of this loader, such as one that wraps the first.
  void work_for(record::Name loader);

  // These are called on the thread that has the task, and all but end() under the scheduler's lock.
  static void begin(const Task& task);
  // For what this thread reads of a cell that was left unread.
  static void count_late_read(size_t bytes);
  void end(const Task& task, record::Job job, bool failed) const;
  void note_if_ready(const Batch& batch) const;
  // A thread that outlasts its scheduler must not add to the next one's batches.
  void stop() { stopped_ = true; }

  // Inside the trainer's wait. Gives a few of the files that the batch came from.
  std::vector<std::string> deliver(const Batch& batch, const Naming& name);

 private:
  [[nodiscard]] std::vector<uint64_t> name_slowest(const Batch& batch, const Naming& name);

  std::atomic<record::Name> loader_ = 0;
  uint64_t threads_;  // As in a kCrew.
  bool repeats_;
  std::atomic<bool> stopped_ = false;
  // Of the samples that were delivered lately: how many, and the longest times, in falling order.
  size_t lately_ = 0;
  std::vector<int64_t> slowest_ns_;
};

}  // namespace feedline::loader
