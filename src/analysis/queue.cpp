#include "analysis/queue.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

namespace feedline::analysis {
namespace {

using record::Event;
using record::Kind;

struct Made {
  uint64_t task = 0;
  Journey journey;

  [[nodiscard]] auto key() const { return std::pair(task, journey.fetch->end_ns); }
};

void collect_made(const Process& worker, std::vector<Made>& made) {
  std::optional<uint64_t> task;
  std::unordered_map<uint64_t, size_t> unsent;
  for (const Event& event : worker.log.events()) {
    if (!is_whole(event)) continue;
    if (event.kind == Kind::kTask) {
      task = event.value;
    } else if (event.kind == Kind::kFetch && task) {
      unsent[*task] = made.size();
      made.push_back({*task, {&event, event.end_ns}});
      task.reset();
    } else if (event.kind == Kind::kSend) {
      if (const auto sent = unsent.extract(event.value)) {
        made[sent.mapped()].journey.ready_ns = event.end_ns;
      }
    }
  }
}

// Task numbers start again with each epoch, so a delivery is of the latest batch with its number.
void link(std::vector<Made>& made, const Event& delivery, const Event& wait) {
  const auto after =
      std::ranges::upper_bound(made, std::pair(delivery.value, wait.end_ns), {}, &Made::key);
  if (after == made.begin()) return;
  Made& batch = *std::prev(after);
  if (batch.task != delivery.value || batch.journey.wait != nullptr) return;
  batch.journey.delivery = &delivery;
  batch.journey.wait = &wait;
}

size_t count_until(const std::vector<int64_t>& sorted, int64_t time_ns) {
  return static_cast<size_t>(std::ranges::upper_bound(sorted, time_ns) - sorted.begin());
}

}  // namespace

std::vector<Journey> follow_batches(const Run& run, const Process& trainer, record::Name loader) {
  std::vector<Made> made;
  for (const size_t index : trainer.workers) {
    const Process& worker = run.processes[index];
    if (worker.owner && worker.owner->loader == loader) collect_made(worker, made);
  }
  const size_t by_workers = made.size();
  for (const Event& event : trainer.log.events()) {
    if (event.kind == Kind::kReady && event.name == loader && is_whole(event)) {
      made.push_back({event.value, {&event, event.end_ns}});
    }
  }
  if (made.empty()) return {};
  // Threads keep their batches from one epoch to the next.
  const Kind discards = made.size() > by_workers ? Kind::kCrew : Kind::kIterate;
  std::ranges::sort(made, {}, &Made::key);

  std::vector<int64_t> epochs_ns;
  // By thread. A wrapper may take several batches in one wait.
  std::map<uint32_t, std::vector<const Event*>> delivering;
  for (const Event& event : trainer.log.events()) {
    if (event.name != loader || !is_whole(event)) continue;
    if (event.kind == discards) epochs_ns.push_back(event.start_ns);
    if (event.kind == Kind::kDeliver) delivering[event.thread].push_back(&event);
    if (event.kind != Kind::kWait) continue;
    for (const Event* const delivery : std::exchange(delivering[event.thread], {})) {
      link(made, *delivery, event);
    }
  }
  std::ranges::sort(epochs_ns);
  epochs_ns.push_back(std::numeric_limits<int64_t>::max());

  std::vector<Journey> journeys;
  journeys.reserve(made.size());
  for (auto& [task, journey] : made) {
    journey.gone_ns = journey.wait != nullptr
                          ? journey.wait->end_ns
                          : epochs_ns[count_until(epochs_ns, journey.fetch->start_ns)];
    journey.ready_ns = std::min(journey.ready_ns, journey.gone_ns);
    journeys.push_back(journey);
  }
  return journeys;
}

Depth::Depth(const std::vector<Journey>& journeys) {
  for (const Journey& journey : journeys) {
    ready_ns_.push_back(journey.ready_ns);
    gone_ns_.push_back(journey.gone_ns);
  }
  std::ranges::sort(ready_ns_);
  std::ranges::sort(gone_ns_);
}

size_t Depth::at(int64_t time_ns) const {
  return count_until(ready_ns_, time_ns) - count_until(gone_ns_, time_ns);
}

std::optional<int64_t> Depth::first_ready_ns(int64_t from_ns) const {
  if (at(from_ns) > 0) return from_ns;
  const size_t next = count_until(ready_ns_, from_ns);
  return next < ready_ns_.size() ? std::optional(ready_ns_[next]) : std::nullopt;
}

Queue measure_queue(const std::vector<Journey>& journeys, const Window& window) {
  Queue queue;
  queue.depth_by_period.resize(window.periods());
  const Depth depth(journeys);
  for (const Journey& journey : journeys) {
    if (journey.wait == nullptr || !window.covers(journey.wait->end_ns)) continue;
    const int64_t asked_ns = journey.wait->start_ns;
    const auto ready = static_cast<double>(depth.at(asked_ns));
    queue.depth.add(ready);
    queue.depth_by_period[window.period_of(journey.wait->end_ns)].add(ready);
    if (asked_ns <= journey.fetch->end_ns) {
      queue.hand_over_s.add(seconds(journey.wait->end_ns - journey.fetch->end_ns));
    }
    const size_t stuck = journey.ready_ns > asked_ns ? depth.at(journey.ready_ns - 1) : 0;
    queue.stuck_batches.add(static_cast<double>(stuck));
    if (const auto since_ns = depth.first_ready_ns(asked_ns); stuck > 0 && since_ns) {
      queue.stuck_wait_s += seconds(window.overlap_ns(*since_ns, journey.ready_ns));
    }
  }
  return queue;
}

}  // namespace feedline::analysis
