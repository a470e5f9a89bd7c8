#include "analysis/run.h"

#include <algorithm>
#include <cstdlib>
#include <map>

#include "analysis/clocks.h"
#include "base/error.h"
#include "record/budget.h"

namespace feedline::analysis {
namespace {

using record::Event;
using record::Kind;

using ByPid = std::multimap<uint32_t, size_t>;

// Process ids are recycled, so of several the worker is the one that began nearest in time.
void adopt(Run& run, size_t trainer, const Event& event, const ByPid& by_pid) {
  const auto [first, end] = by_pid.equal_range(low_half(event.value));
  const auto nearest = std::ranges::min_element(first, end, {}, [&](const auto& entry) {
    return std::abs(run.processes[entry.second].log.header().opened_ns - event.end_ns);
  });
  if (nearest == end || nearest->second == trainer) return;
  Process& worker = run.processes[nearest->second];
  if (worker.owner) return;
  worker.owner = {trainer, event.name, high_half(event.value)};
  run.processes[trainer].workers.push_back(nearest->second);
}

void assign_roles(Run& run, size_t first) {
  ByPid by_pid;
  for (size_t i = first; i < run.processes.size(); ++i) {
    by_pid.emplace(run.processes[i].log.header().pid, i);
  }
  for (size_t i = first; i < run.processes.size(); ++i) {
    Process& process = run.processes[i];
    process.started_ns = process.last_ns = process.log.header().opened_ns;
    for (const Event& event : process.log.events()) {
      if (!is_whole(event)) continue;
      process.started_ns = std::min(process.started_ns, event.start_ns);
      process.last_ns = std::max(process.last_ns, event.end_ns);
      if (event.kind == Kind::kWorker) adopt(run, i, event, by_pid);
      if (event.kind != Kind::kRank) continue;
      process.rank = static_cast<int>(low_half(event.value) & 0x7FFFFFFF);
      process.world_size = high_half(event.value);
    }
  }
}

void read_node(Run& run, const std::filesystem::path& folder) {
  const size_t first = run.processes.size();
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    if (entry.path().extension() != ".events") continue;
    try {
      run.processes.push_back({.log = record::LogReader(entry.path()), .node = run.nodes.size()});
    } catch (const Error& unreadable) {
      run.unreadable.emplace_back(unreadable.what());
    }
  }
  if (error) run.unreadable.push_back(folder.string() + ": " + error.message());
  const std::span mine = std::span(run.processes).subspan(first);
  std::ranges::sort(mine, {}, [](const Process& each) { return each.log.header().opened_ns; });
  assign_roles(run, first);

  Node& node = run.nodes.emplace_back();
  node.folder = folder;
  if (!mine.empty()) {
    node.started_ns = std::ranges::min_element(mine, {}, &Process::started_ns)->started_ns;
  }
  try {
    if (const auto budget = record::Budget::open(folder, false)) {
      node.started_ns = budget->created_ns();
      node.samples_ended_ns = budget->ended_ns(record::Tier::kSamples);
      node.batches_ended_ns = budget->ended_ns(record::Tier::kBatches);
    }
  } catch (const Error& unreadable) {
    run.unreadable.emplace_back(unreadable.what());
  }
}

}  // namespace

Run read_run(std::span<const std::filesystem::path> folders) {
  Run run;
  for (const std::filesystem::path& folder : folders) read_node(run, folder);
  align_clocks(run);
  return run;
}

}  // namespace feedline::analysis
