#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <utility>
#include <vector>

#include "dataset/source.h"
#include "order/schedule.h"

namespace feedline::loader {

// Reads the samples of far sources long before their batches are begun. The order is known, so it
// asks for exactly what will be needed, and for neighbours that will be needed soon in one request.
// It has no threads of its own. Thread-safe.
class ReadAhead {
 public:
  // A reader for each part of the schedule. Both must outlive it.
  ReadAhead(const order::Schedule& schedule,
            const std::vector<std::unique_ptr<dataset::Reader>>& readers, order::Cursor from);

  // How many should call work(). 0 if every source is near.
  [[nodiscard]] size_t threads() const { return threads_; }
  [[nodiscard]] bool serves(order::SampleId sample) const {
    return distances_[sample.part].concurrency > 0;
  }
  // Until it is closed.
  void work();
  // Waits for an entry of the schedule, once. Throws as Reader::read does.
  std::vector<dataset::Cell> take(const order::Entry& entry);
  void close();

 private:
  struct Pending {
    order::SampleId sample;
    uint64_t serial = 0;
    uint64_t epoch = 0;
    bool started = false;
    bool done = false;
    std::vector<dataset::Cell> cells;
    // An estimate until it is done.
    size_t bytes = 0;
    std::exception_ptr fault;
  };
  using Ticket = std::shared_ptr<Pending>;
  using Lock = std::unique_lock<std::mutex>;

  // Takes the next batch from the schedule.
  void look_further();
  // In samples: how early one is asked for, and how early it may come along with a neighbour.
  [[nodiscard]] uint64_t lead() const;
  [[nodiscard]] uint64_t horizon() const;
  bool can_start();
  // The most urgent sample, with its neighbours, in their order.
  std::deque<Ticket> start();
  void finish(Pending& pending, const dataset::Delivery& delivery);

  const order::Schedule& schedule_;
  const std::vector<std::unique_ptr<dataset::Reader>>& readers_;
  std::vector<dataset::Distance> distances_;
  size_t threads_ = 0;
  uint64_t lead_bytes_ = 0;
  // What a walking reader shuffles among, which it must know of in time.
  uint64_t shuffled_samples_ = 0;
  bool streams_ = false;

  std::mutex mutex_;
  std::condition_variable to_work_, to_take_;
  order::Schedule::Walk walk_;
  // The next epoch is read only once it is asked for, since there may be none.
  uint64_t open_epoch_;
  uint64_t next_serial_ = 0;
  // All with a lower serial have been asked for.
  uint64_t needed_ = 0;
  // All with a lower serial may be started.
  uint64_t due_ = 0;
  std::unordered_map<uint64_t, Ticket> by_key_;
  std::deque<Ticket> queue_;
  std::multimap<std::pair<uint32_t, uint64_t>, Ticket> unstarted_;
  uint64_t held_bytes_ = 0;
  double sample_bytes_ = 0;
  double averaged_ = 0;
  bool closed_ = false;
};

}  // namespace feedline::loader
