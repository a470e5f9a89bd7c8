#include "analysis/coverage.h"

#include <algorithm>
#include <utility>

#include "analysis/statistics.h"

namespace feedline::analysis {
namespace {

using record::Event;
using record::Kind;

struct Batch {
  size_t pass = 0;
  std::vector<uint64_t> samples;
};

size_t usual_batches_per_step(const record::LogReader& log, const Steps& steps) {
  std::vector<double> counts{0};
  for (const Event& event : log.events()) {
    if (!is_whole(event)) continue;
    if (delivers(event) && event.name == steps.loader) ++counts.back();
    if (event.kind == Kind::kStep) counts.push_back(0);
  }
  counts.pop_back();
  return counts.empty() ? 1 : std::max<size_t>(static_cast<size_t>(quantiles(counts).p50), 1);
}

}  // namespace

// A batch counts once a step follows it. A long run of batches with no step between them is a
// script that skips ahead to where it was.
void Consumption::add(const record::LogReader& log, const Steps& steps) {
  const size_t usual = usual_batches_per_step(log, steps);
  std::vector<Batch> pending;
  std::vector<uint64_t> delivering;
  size_t begun = 0;
  bool exhausted = false;
  const auto commit = [&] {
    const size_t skipped = pending.size() > (2 * usual) + 1 ? pending.size() - usual : 0;
    for (const Batch& batch : std::span(pending).subspan(skipped)) {
      std::ranges::copy(batch.samples, std::back_inserter(passes[batch.pass].samples));
    }
    pending.clear();
  };
  for (const Event& event : log.events()) {
    if (!is_whole(event)) continue;
    if (event.kind == Kind::kStep) commit();
    if (event.name != steps.loader) continue;
    if (event.kind == Kind::kIterate) {
      passes.resize(std::max(passes.size(), ++begun));
      exhausted = false;
    }
    if (begun == 0) continue;
    if (event.kind == Kind::kEpoch) passes[begun - 1].epoch = event.value;
    if (event.kind == Kind::kIdentity) delivering.push_back(event.value);
    if (event.kind != Kind::kWait) continue;
    exhausted = (event.flags & record::kExhausted) != 0;
    if (delivers(event)) pending.push_back({begun - 1, std::exchange(delivering, {})});
    if (!steps.optimizer) commit();
  }
  if (begun > 0 && !exhausted) passes[begun - 1].complete = false;
}

std::optional<Overlap> Coverage::continue_with(const Consumption& attempt) {
  const bool follows = !epochs_.empty();
  const uint64_t interrupted = last_epoch_;
  std::optional<uint64_t> resumed;
  bool resumed_is_complete = false;
  Overlap overlap;
  std::map<uint64_t, std::vector<uint64_t>> added;
  for (const Consumption::Pass& pass : attempt.passes) {
    if (pass.samples.empty()) continue;
    // Without set_epoch(), a pass is taken to go on with an epoch that was cut short.
    last_epoch_ = pass.epoch.value_or(last_epoch_ + (last_was_complete_ || resumed ? 1 : 0));
    last_was_complete_ = pass.complete;
    if (!resumed) resumed_is_complete = pass.complete;
    resumed = resumed.value_or(last_epoch_);
    std::ranges::copy(pass.samples, std::back_inserter(added[last_epoch_]));
  }
  for (auto& [epoch, samples] : added) {
    std::vector<uint64_t>& known = epochs_[epoch];
    overlap.repeated += static_cast<uint64_t>(std::ranges::count_if(
        samples, [&](uint64_t sample) { return std::ranges::binary_search(known, sample); }));
    known.insert(known.end(), samples.begin(), samples.end());
    std::ranges::sort(known);
    known.erase(std::ranges::unique(known).begin(), known.end());
  }
  if (!follows || !resumed) return std::nullopt;
  if (resumed_is_complete) {
    const uint64_t first = std::min(interrupted, *resumed);
    overlap.epochs = *resumed - first + 1;
    for (const auto& [epoch, samples] : epochs_) {
      if (epoch >= first && epoch <= *resumed) overlap.covered += samples.size();
    }
  }
  return overlap;
}

}  // namespace feedline::analysis
