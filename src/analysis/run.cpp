#include "analysis/run.h"

#include <algorithm>
#include <map>

#include "base/error.h"

namespace feedline::analysis {
namespace {

using record::Kind;

void assign_roles(std::vector<Process>& processes) {
  std::multimap<uint64_t, size_t> by_pid;
  for (size_t i = 0; i < processes.size(); ++i) by_pid.emplace(processes[i].log.header().pid, i);

  for (size_t i = 0; i < processes.size(); ++i) {
    int64_t iterate_start_ns = 0;
    for (const record::Event& event : processes[i].log.events()) {
      if (event.kind == Kind::kRank) processes[i].rank = static_cast<int>(event.value);
      if (event.kind == Kind::kIterate) iterate_start_ns = event.start_ns;
      if (event.kind != Kind::kWorker) continue;
      // Process ids are recycled, so the worker is the first of its id after the iterator began.
      for (auto [each, end] = by_pid.equal_range(event.value); each != end; ++each) {
        Process& worker = processes[each->second];
        if (worker.log.header().opened_ns < iterate_start_ns) continue;
        worker.owner = {i, event.name};
        break;
      }
    }
  }
}

}  // namespace

Run read_run(const std::filesystem::path& folder) {
  Run run;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    if (entry.path().extension() != ".events") continue;
    try {
      run.processes.push_back({record::LogReader(entry.path()), std::nullopt, std::nullopt});
    } catch (const Error& unreadable) {
      run.unreadable.emplace_back(unreadable.what());
    }
  }
  if (error) run.unreadable.push_back(folder.string() + ": " + error.message());
  std::ranges::sort(run.processes, {},
                    [](const Process& process) { return process.log.header().opened_ns; });
  assign_roles(run.processes);
  return run;
}

}  // namespace feedline::analysis
