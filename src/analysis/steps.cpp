#include "analysis/steps.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

namespace feedline::analysis {
namespace {

using record::Event;
using record::Kind;

bool delivers(const Event& event) {
  return event.kind == Kind::kWait && event.value > 0;
}

// The loader that delivers during the most optimizer steps, and of several such the one that is
// waited for longest. Where nothing trains, the one with the most batches.
Steps choose_loader(const record::LogReader& log) {
  struct Votes {
    size_t steps = 0;
    size_t batches = 0;
    double wait_ns = 0;
    bool in_this_step = false;
  };
  std::map<record::Name, Votes> votes;
  for (const Event& event : log.events()) {
    if (!is_whole(event)) continue;
    if (delivers(event)) {
      Votes& loader = votes[event.name];
      ++loader.batches;
      loader.wait_ns += static_cast<double>(event.end_ns - event.start_ns);
      loader.in_this_step = true;
    } else if (event.kind == Kind::kStep) {
      for (auto& [name, loader] : votes)
        loader.steps += std::exchange(loader.in_this_step, false) ? 1 : 0;
    }
  }
  Steps steps;
  const auto best = std::ranges::max_element(votes, {}, [](const auto& entry) {
    const Votes& loader = entry.second;
    return std::tuple(loader.steps, loader.steps == 0 ? loader.batches : 0, loader.wait_ns);
  });
  if (best != votes.end()) {
    steps.loader = best->first;
    steps.optimizer = best->second.steps > 0;
  }
  return steps;
}

}  // namespace

Steps find_steps(const record::LogReader& log, const Selection& selection) {
  Steps steps = choose_loader(log);
  std::vector<int64_t>& edges = steps.edges_ns;
  for (const Event& event : log.events()) {
    if (!is_whole(event)) continue;
    const bool of_loader = event.name == steps.loader;
    if (edges.empty()) {
      const bool asks = event.kind == Kind::kIterate || event.kind == Kind::kWait;
      if (!asks || !of_loader) continue;
      edges.push_back(event.start_ns);
    }
    const bool ends_step =
        steps.optimizer ? event.kind == Kind::kStep : delivers(event) && of_loader;
    if (!ends_step || event.end_ns <= edges.back()) continue;
    edges.push_back(event.end_ns);
    steps.thread = event.thread;
  }
  steps.seen = edges.empty() ? 0 : edges.size() - 1;
  if (steps.seen <= selection.warmup) {
    edges.clear();
    return steps;
  }
  edges.erase(edges.begin(), edges.begin() + static_cast<ptrdiff_t>(selection.warmup));
  if (selection.steps && *selection.steps < edges.size()) edges.resize(*selection.steps + 1);
  return steps;
}

}  // namespace feedline::analysis
