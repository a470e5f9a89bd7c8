#include "analysis/clocks.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace feedline::analysis {
namespace {

using record::Kind;

constexpr size_t kLeastMeetings = 3;
// Clocks drift apart, and the steps that matter most are the early ones.
constexpr size_t kMostMeetings = 1000;

// By step: when its last collective ended, or 0. None on a GPU, where the host does not wait.
std::vector<int64_t> meetings_of(const Process& trainer) {
  std::vector<int64_t> meetings;
  int64_t last_ns = 0;
  for (const record::Event& event : trainer.log.events()) {
    if (!is_whole(event)) continue;
    if (event.kind == Kind::kDevice) return {};
    if (event.kind == Kind::kCollective) last_ns = event.end_ns;
    if (event.kind == Kind::kStep) meetings.push_back(std::exchange(last_ns, 0));
    if (meetings.size() == kMostMeetings) break;
  }
  return meetings;
}

int64_t median(std::vector<int64_t> values) {
  const auto middle = values.begin() + static_cast<ptrdiff_t>(values.size() / 2);
  std::ranges::nth_element(values, middle);
  return *middle;
}

int64_t wall_offset_ns(const Process& process) {
  return process.log.header().opened_unix_ns - process.log.header().opened_ns;
}

void align(Node& node, const Process& own, const Process& reference,
           const std::vector<int64_t>& reference_meetings) {
  // Held within a range in which times can still be added.
  constexpr int64_t kFarthestNs = int64_t{1} << 61;
  node.shift_ns =
      std::clamp(wall_offset_ns(own) - wall_offset_ns(reference), -kFarthestNs, kFarthestNs);
  const std::vector<int64_t> meetings = meetings_of(own);
  std::vector<int64_t> shifts;
  for (size_t i = 0; i < std::min(meetings.size(), reference_meetings.size()); ++i) {
    if (meetings[i] != 0 && reference_meetings[i] != 0) {
      shifts.push_back(reference_meetings[i] - meetings[i]);
    }
  }
  if (shifts.size() < kLeastMeetings) return;
  const int64_t shift_ns = median(shifts);
  for (int64_t& each : shifts) each = std::abs(each - shift_ns);
  node.skew_ns = shift_ns - node.shift_ns;
  node.skew_spread_ns = median(shifts);
  node.shift_ns = shift_ns;
}

}  // namespace

void align_clocks(Run& run) {
  // A node's last trainer, since all nodes share the last attempt of a job that restarted.
  std::vector<const Process*> speakers(run.nodes.size());
  for (const Process& process : run.processes) {
    if (process.rank || speakers[process.node] == nullptr) speakers[process.node] = &process;
  }
  const auto first = std::ranges::find_if(speakers, [](const Process* each) { return each; });
  if (speakers.size() < 2 || first == speakers.end()) return;
  const std::vector<int64_t> meetings = meetings_of(**first);
  for (const Process* const own : std::span(first + 1, speakers.end())) {
    if (own != nullptr) align(run.nodes[own->node], *own, **first, meetings);
  }
}

}  // namespace feedline::analysis
