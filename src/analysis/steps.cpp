#include "analysis/steps.h"

#include <algorithm>
#include <map>

namespace feedline::analysis {
namespace {

using record::Event;
using record::Kind;

bool delivers(const Event& event) {
  return event.kind == Kind::kWait && event.value > 0;
}

// The loader whose batch most often comes last before an optimizer step. Where nothing trains, the
// one with the most batches.
Steps choose_loader(const record::LogReader& log) {
  struct Votes {
    size_t steps = 0;
    size_t batches = 0;
  };
  std::map<record::Name, Votes> votes;
  Votes* latest = nullptr;
  for (const Event& event : log.events()) {
    if (!is_whole(event)) continue;
    if (delivers(event)) {
      latest = &votes[event.name];
      ++latest->batches;
    } else if (event.kind == Kind::kStep && latest != nullptr) {
      ++latest->steps;
    }
  }
  Steps steps;
  const auto best = std::ranges::max_element(votes, {}, [](const auto& entry) {
    return std::pair(entry.second.steps, entry.second.batches);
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
