#include "analysis/stages.h"

#include <unordered_map>
#include <vector>

namespace feedline::analysis {
namespace {

using record::Event;
using record::Kind;

struct OpenSpan {
  int64_t start_ns = 0;
  bool counts = false;
  StageTime* stage = nullptr;
};

}  // namespace

std::string stage_name(const record::LogReader& log, Kind kind, record::Name name) {
  switch (kind) {
    case Kind::kRead:
      return "read";
    case Kind::kDecode:
      return "decode";
    case Kind::kTransform:
      return "transform:" + log.name(name);
    case Kind::kCollate:
      return "collate";
    default:
      return "other";
  }
}

// Read backwards, a span comes before the spans inside it, so memory follows only their depth.
Work measure_work(const Process& process, const Steps& steps) {
  Work work;
  std::map<std::pair<Kind, record::Name>, StageTime> stages;
  std::unordered_map<uint32_t, std::vector<OpenSpan>> threads;
  const std::span<const Event> events = process.log.events();
  for (size_t i = events.size(); i-- > 0;) {
    const Event& event = events[i];
    if (!is_whole(event) || (event.kind < Kind::kFetch && event.kind != Kind::kWait)) continue;
    std::vector<OpenSpan>& open = threads[event.thread];
    while (!open.empty() && open.back().start_ns > event.start_ns) open.pop_back();

    const bool on_helper_thread = event.thread != process.log.header().pid;
    const bool for_loader = process.owner ? event.kind == Kind::kFetch || on_helper_thread
                                          : event.kind == Kind::kWait && event.name == steps.loader;
    const OpenSpan parent =
        open.empty() ? OpenSpan{0, for_loader && steps.covers(event.end_ns)} : open.back();
    OpenSpan& span = open.emplace_back(OpenSpan{event.start_ns, parent.counts, parent.stage});
    if (!span.counts || event.kind == Kind::kWait) continue;

    const double duration_s = static_cast<double>(event.end_ns - event.start_ns) * 1e-9;
    span.stage = &stages[{event.kind, event.name}];
    span.stage->self_s += duration_s;
    ++span.stage->calls;
    if (parent.stage != nullptr) {
      parent.stage->self_s -= duration_s;
    } else if (event.kind == Kind::kFetch) {
      ++work.batches;
      work.busy_s += duration_s;
      work.cpu_s += static_cast<double>(event.value) * 1e-9;
    }
  }
  for (const auto& [key, time] : stages) {
    StageTime& total = work.stages[stage_name(process.log, key.first, key.second)];
    total.self_s += time.self_s;
    total.calls += time.calls;
  }
  return work;
}

}  // namespace feedline::analysis
