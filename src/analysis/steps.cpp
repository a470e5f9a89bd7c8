#include "analysis/steps.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace feedline::analysis {
namespace {

using record::Event;
using record::Kind;

constexpr size_t kMostPeriods = 48;

struct Votes {
  size_t steps = 0;
  size_t batches = 0;
  size_t batches_without_gradients = 0;
  double wait_ns = 0;
  // Whether the model learnt in the middle of a pass over it. Hugging Face's Trainer fetches its
  // evaluation batches with gradients on, so only this tells them apart.
  bool interleaves = false;
  bool ran_after_a_step = false;
  bool chosen = false;

  bool in_this_step = false;
  bool in_a_pass = false;
  bool learnt_in_this_pass = false;

  [[nodiscard]] bool has_gradients() const { return 2 * batches_without_gradients <= batches; }
};

using Poll = std::map<record::Name, Votes>;

// Returns the number of optimizer steps.
size_t count_votes(const record::LogReader& log, Poll& votes) {
  size_t steps = 0;
  for (const Event& event : log.events()) {
    if (!is_whole(event)) continue;
    if (event.kind == Kind::kStep || event.kind == Kind::kBackward) {
      steps += event.kind == Kind::kStep ? 1 : 0;
      for (auto& [name, loader] : votes) {
        loader.learnt_in_this_pass = loader.in_a_pass;
        if (event.kind == Kind::kStep && std::exchange(loader.in_this_step, false)) ++loader.steps;
      }
    } else if (event.kind == Kind::kIterate) {
      Votes& loader = votes[event.name];
      loader.in_a_pass = loader.learnt_in_this_pass = false;
    } else if (event.kind == Kind::kWait) {
      Votes& loader = votes[event.name];
      loader.interleaves |= loader.learnt_in_this_pass;
      if (!delivers(event)) continue;
      ++loader.batches;
      loader.batches_without_gradients += (event.flags & record::kNoGrad) != 0 ? 1 : 0;
      loader.wait_ns += static_cast<double>(event.end_ns - event.start_ns);
      loader.chosen |= (event.flags & record::kChosen) != 0;
      loader.ran_after_a_step |= steps > 0;
      loader.in_this_step = loader.in_a_pass = true;
    }
  }
  std::erase_if(votes, [](const auto& entry) { return entry.second.batches == 0; });
  return steps;
}

Role role_of(const Votes& loader, const Votes& main) {
  if (!loader.has_gradients() || (loader.ran_after_a_step && !loader.interleaves)) {
    return Role::kEvaluation;
  }
  return loader.steps > 0 && 2 * loader.steps >= main.steps ? Role::kTraining : Role::kOther;
}

// The main loader delivers during the most optimizer steps, and is no evaluation if any is not. Of
// several such it is the one that is waited for longest. Where nothing trains, it has the most
// batches.
Steps choose_loader(const record::LogReader& log, const Selection& selection) {
  Poll votes;
  const size_t optimizer_steps = count_votes(log, votes);
  const auto best = std::ranges::max_element(votes, {}, [&](const auto& entry) {
    const Votes& loader = entry.second;
    const bool trains = loader.has_gradients() && loader.interleaves;
    return std::tuple(log.name(entry.first) == selection.loader, loader.chosen,
                      trains && loader.steps > 0, loader.steps,
                      loader.steps == 0 ? loader.batches : 0, loader.wait_ns);
  });
  Steps steps;
  steps.optimizer = optimizer_steps > 0 && !selection.batches_per_step;
  if (best == votes.end()) return steps;
  steps.loader = best->first;
  steps.optimizer = steps.optimizer && best->second.steps > 0;
  for (const auto& [name, loader] : votes) steps.roles[name] = role_of(loader, best->second);
  steps.roles[steps.loader] = Role::kTraining;
  return steps;
}

}  // namespace

size_t Window::period_of(int64_t time_ns) const {
  return static_cast<size_t>(std::ranges::lower_bound(edges_ns, time_ns) - edges_ns.begin()) - 1;
}

int64_t Window::overlap_ns(int64_t start_ns, int64_t end_ns) const {
  return std::max<int64_t>(std::min(end_ns, to_ns()) - std::max(start_ns, from_ns()), 0);
}

Window Window::cut_at(std::optional<int64_t> end_ns) const {
  Window cut = *this;
  for (int64_t& edge : cut.edges_ns) edge = std::min(edge, end_ns.value_or(edge));
  return cut;
}

Window Steps::window() const {
  const size_t count = edges_ns.size() - 1;
  const size_t periods = std::min(count, kMostPeriods);
  Window window{{}};
  for (size_t i = 0; i <= periods; ++i) window.edges_ns.push_back(edges_ns[i * count / periods]);
  return window;
}

bool Steps::evaluates(record::Name name) const {
  const auto role = roles.find(name);
  return role != roles.end() && role->second == Role::kEvaluation;
}

Steps find_steps(const record::LogReader& log, const Selection& selection) {
  Steps steps = choose_loader(log, selection);
  const size_t batches_per_step = std::max<size_t>(selection.batches_per_step.value_or(1), 1);
  std::vector<int64_t>& edges = steps.edges_ns;
  size_t batches = 0;
  for (const Event& event : log.events()) {
    if (!is_whole(event)) continue;
    const bool of_loader = event.name == steps.loader;
    if (edges.empty()) {
      const bool asks = of_loader && (event.kind == Kind::kIterate || event.kind == Kind::kWait);
      if (steps.roles.empty() ? event.kind != Kind::kBackward : !asks) continue;
      edges.push_back(event.start_ns);
    }
    const bool ends_step = steps.optimizer
                               ? event.kind == Kind::kStep
                               : delivers(event) && of_loader && ++batches % batches_per_step == 0;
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
  if (selection.steps && *selection.steps < edges.size()) {
    edges.resize(std::max<size_t>(*selection.steps, 1) + 1);
  }
  return steps;
}

}  // namespace feedline::analysis
