#include "analysis/crew.h"

#include <algorithm>
#include <map>
#include <queue>
#include <ranges>
#include <utility>

namespace feedline::analysis {
namespace {

using record::Event;
using record::Kind;

size_t pool_of(const Event& piece) {
  return std::min(static_cast<size_t>(record::unpack_piece(piece.value).job), kPools - 1);
}

// Finds when threads idle. It sweeps from the end of a log to its start, and holds only what is
// under way.
class IdleSweep {
 public:
  // Stands beside the pools, for the trainer while it waits for a batch.
  static constexpr size_t kTrainer = kPools;

  IdleSweep(const Window& window, Crew& crew) : window_(window), crew_(crew) {}

  void add(size_t pool, int64_t start_ns, int64_t end_ns) {
    go_back_to(end_ns);
    ++active_.at(pool);
    starts_.emplace(start_ns, pool);
  }

  void go_back_to(int64_t time_ns) {
    for (; !starts_.empty() && starts_.top().first >= time_ns; starts_.pop()) {
      count_back_to(starts_.top().first);
      --active_.at(starts_.top().second);
    }
    count_back_to(time_ns);
  }

 private:
  void count_back_to(int64_t time_ns) {
    const double time_s = seconds(window_.overlap_ns(time_ns, now_ns_));
    // Threads write a little out of turn, and time must not run forwards for that.
    now_ns_ = std::min(now_ns_, time_ns);
    const auto [reading, native, python, waiting] = active_;
    if (reading > 0) {
      crew_.starved_s += std::max(crew_.pools[1].threads - native - python, 0) * time_s;
    }
    for (size_t number = 0; number < kPools && waiting > 0; ++number) {
      Pool& pool = crew_.pools.at(number);
      pool.held_up_s += std::max(pool.threads - active_.at(number), 0) * time_s;
    }
  }

  const Window& window_;
  Crew& crew_;
  std::array<int, kPools + 1> active_{};
  int64_t now_ns_ = std::numeric_limits<int64_t>::max();
  std::priority_queue<std::pair<int64_t, size_t>> starts_;
};

}  // namespace

std::unordered_map<uint32_t, Seat> find_seats(const record::LogReader& log) {
  std::unordered_map<uint32_t, Seat> seats;
  std::map<record::Name, std::array<int, kPools>> taken;
  for (const Event& event : log.events()) {
    if (event.kind == Kind::kCrew) taken.erase(event.name);
    if (event.kind != Kind::kPiece || !is_whole(event) || seats.contains(event.thread)) continue;
    const size_t pool = pool_of(event);
    seats[event.thread] = {event.name, pool, taken[event.name].at(pool)++};
  }
  return seats;
}

void Delivered::visit(const Event& event) {
  if (event.name != loader_) return;
  // Batches are numbered from zero again whenever the threads start.
  if (event.kind == Kind::kCrew) batches_.clear();
  if (event.kind != Kind::kDeliver) return;
  has_nearest_ = window_.covers(event.end_ns);
  if (has_nearest_) batches_.insert(event.value % record::kPieceBatches);
}

bool Delivered::has(const Event& event) const {
  if (event.name != loader_) return false;
  return event.kind == Kind::kLoaded ? has_nearest_
                                     : batches_.contains(record::unpack_piece(event.value).batch);
}

std::optional<Crew> measure_crew(const record::LogReader& log, record::Name loader,
                                 const Window& window, Work& work) {
  const auto backwards = log.events() | std::views::reverse;
  const auto start = std::ranges::find_if(backwards, [&](const Event& event) {
    return event.kind == Kind::kCrew && event.name == loader && is_whole(event);
  });
  if (start == backwards.end()) return std::nullopt;
  const int making = std::max(high_half(start->value), 1);
  Crew crew{{{{std::max(static_cast<int>(start->value & 0xFFFF), 1)}, {making}, {making}}}};

  Delivered delivered(loader, window);
  IdleSweep sweep(window, crew);
  const Event* wait = nullptr;
  std::unordered_map<uint64_t, double> batches_s;
  const auto count_batches = [&] {
    for (const auto& [batch, time_s] : std::exchange(batches_s, {})) work.batch_s.add(time_s);
  };
  for (const Event& event : backwards) {
    if (event.name != loader || !is_whole(event)) continue;
    delivered.visit(event);
    if (event.kind == Kind::kCrew) count_batches();
    if (event.kind == Kind::kWait) wait = &event;
    // The rest of a wait, such as a transfer, is not for the threads.
    if (event.kind == Kind::kDeliver && wait != nullptr && wait->start_ns <= event.end_ns) {
      sweep.add(IdleSweep::kTrainer, wait->start_ns, event.end_ns);
    }
    if (event.kind != Kind::kPiece) continue;
    sweep.add(pool_of(event), event.start_ns, event.end_ns);
    Pool& pool = crew.pools.at(pool_of(event));
    pool.busy_s += seconds(window.overlap_ns(event.start_ns, event.end_ns));
    if (pool_of(event) != 0) work.add_busy_time(event, window, making);
    if (!delivered.has(event)) continue;
    const record::Piece piece = record::unpack_piece(event.value);
    batches_s[piece.batch] += seconds(event.end_ns - event.start_ns);
    pool.work_s += seconds(event.end_ns - event.start_ns);
    pool.cpu_s += static_cast<double>(piece.cpu_ns) * 1e-9;
  }
  count_batches();
  for (const Pool& pool : crew.pools) work.cpu_s += pool.cpu_s;
  sweep.go_back_to(0);
  return crew;
}

}  // namespace feedline::analysis
