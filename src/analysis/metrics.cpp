#include "analysis/metrics.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/digest.h"

namespace feedline::analysis {
namespace {

using record::Event;
using record::Kind;

double seconds(int64_t duration_ns) {
  return static_cast<double>(duration_ns) * 1e-9;
}

void measure_deliveries(const record::LogReader& log, const Steps& steps, RankMetrics& rank) {
  double wait_s = 0;
  bool on_other_thread = false;
  for (const Event& event : log.events()) {
    if (!is_whole(event) || (event.kind != Kind::kIterate && event.kind != Kind::kWait)) continue;
    const bool of_loader = event.name == steps.loader;
    if (of_loader && event.kind == Kind::kIterate) rank.num_workers = static_cast<int>(event.value);
    if (!steps.covers(event.end_ns)) continue;
    if (event.thread == steps.thread) {
      const double each_s =
          seconds(event.end_ns - std::max(event.start_ns, steps.edges_ns.front()));
      wait_s += each_s;
      if (!of_loader) rank.other_loaders_wait_s += each_s;
    }
    if (!of_loader) continue;
    if (event.kind == Kind::kWait && event.value > 0) {
      on_other_thread |= event.thread != steps.thread;
      ++rank.batches;
      rank.samples += event.value;
      rank.largest_batch = std::max(rank.largest_batch, event.value);
    }
  }
  if (!on_other_thread) rank.wait_s = wait_s;
}

// A batch's digest is taken just after its delivery, so the delivery decides whether it counts.
void chain_digests(const record::LogReader& log, const Steps& steps, RankMetrics& rank) {
  uint64_t chain = 0;
  for (const Event& event : log.events()) {
    if (!is_whole(event) || event.name != steps.loader) continue;
    if (event.kind == Kind::kWait && event.end_ns > steps.edges_ns.back()) break;
    if (event.kind != Kind::kDigest) continue;
    if (event.value == 0) return;
    chain = digest({reinterpret_cast<const uint8_t*>(&event.value), sizeof event.value}, chain);
    ++rank.digested_batches;
  }
  if (rank.digested_batches > 0) rank.digest = chain;
}

RankMetrics measure_rank(const Run& run, size_t trainer, const Steps& steps) {
  const record::LogReader& log = run.processes[trainer].log;
  RankMetrics rank;
  rank.loader = log.name(steps.loader);
  rank.optimizer = steps.optimizer;
  rank.steps_seen = steps.seen;
  if (steps.edges_ns.size() < 2) return rank;
  rank.steps = steps.edges_ns.size() - 1;
  rank.duration_s = seconds(steps.edges_ns.back() - steps.edges_ns.front());
  measure_deliveries(log, steps, rank);
  chain_digests(log, steps, rank);

  for (size_t i = 0; i < run.processes.size(); ++i) {
    const Process& process = run.processes[i];
    const bool serves =
        process.owner && process.owner->trainer == trainer && process.owner->loader == steps.loader;
    if (i != trainer && !serves) continue;
    Work work = measure_work(process, steps);
    if (!work.stages.empty()) rank.workers.push_back({process.log.header().pid, std::move(work)});
  }
  return rank;
}

}  // namespace

Metrics measure(const Run& run, const Selection& selection) {
  Metrics metrics;
  struct Trainer {
    size_t process = 0;
    Steps steps;
  };
  std::map<int, Trainer> trainers;
  for (size_t i = 0; i < run.processes.size(); ++i) {
    const Process& process = run.processes[i];
    metrics.dropped_events += process.log.header().dropped;
    if (!process.rank) continue;
    Steps steps = find_steps(process.log, selection);
    const auto [trainer, is_new] = trainers.try_emplace(*process.rank);
    if (!is_new) ++metrics.repeated_ranks;
    if (steps.seen >= trainer->second.steps.seen) trainer->second = {i, std::move(steps)};
  }

  std::vector<double> step_times_s;
  for (const auto& [number, trainer] : trainers) {
    metrics.ranks.push_back(measure_rank(run, trainer.process, trainer.steps));
    metrics.ranks.back().rank = number;
    const std::vector<int64_t>& edges = trainer.steps.edges_ns;
    for (size_t i = 1; i < edges.size(); ++i) {
      step_times_s.push_back(seconds(edges[i] - edges[i - 1]));
    }
  }
  if (!step_times_s.empty()) metrics.step_time_s = quantiles(std::move(step_times_s));
  return metrics;
}

}  // namespace feedline::analysis
