#include "analysis/deliveries.h"

#include <utility>

#include "analysis/run.h"
#include "base/digest.h"
#include "base/storable.h"

namespace feedline::analysis {

using record::Event;
using record::Kind;

Deliveries measure_deliveries(const record::LogReader& log, record::Name loader,
                              const Window& window) {
  Deliveries found;
  found.samples_by_period.resize(window.periods());
  double stall_s = 0;
  bool new_epoch = false;
  for (const Event& event : log.events()) {
    const bool asks = event.kind == Kind::kIterate || event.kind == Kind::kWait;
    if (!asks || event.name != loader || !is_whole(event)) continue;
    const double duration_s = seconds(event.end_ns - event.start_ns);
    stall_s += duration_s;
    if (event.kind == Kind::kIterate) {
      found.num_workers = static_cast<int>(low_half(event.value) & 0xFFFF);
      new_epoch = true;
    }
    if (!delivers(event)) continue;
    if (new_epoch && found.first_batch_ns) found.epoch_stall_s.add(stall_s);
    new_epoch = false;
    stall_s = 0;
    found.first_batch_ns = found.first_batch_ns.value_or(event.end_ns);
    if (!window.covers(event.end_ns)) continue;
    found.samples.add(static_cast<double>(event.value));
    found.samples_by_period[window.period_of(event.end_ns)] += static_cast<double>(event.value);
    found.wait_s.add(duration_s);
  }
  return found;
}

std::optional<Waiting> measure_waiting(const record::LogReader& log, const Steps& steps) {
  const Window window = steps.window();
  Waiting waiting;
  waiting.by_period_s.resize(window.periods());
  bool on_other_thread = false;
  bool relayed = false;
  for (const Event& event : log.events()) {
    const bool asks = event.kind == Kind::kIterate || event.kind == Kind::kWait;
    if ((!asks && event.kind != Kind::kRelay) || !is_whole(event) || !window.covers(event.end_ns)) {
      continue;
    }
    if (asks && steps.evaluates(event.name)) continue;
    const bool of_loader = !asks || event.name == steps.loader;
    if (event.thread != steps.thread) {
      on_other_thread |= of_loader && delivers(event);
      continue;
    }
    relayed |= !asks;
    const double each_s = seconds(window.overlap_ns(event.start_ns, event.end_ns));
    waiting.total_s += each_s;
    waiting.by_period_s[window.period_of(event.end_ns)] += each_s;
    if (!of_loader) waiting.other_loaders_s += each_s;
  }
  if (!on_other_thread || relayed) return waiting;
  // What the trainer itself takes batches from must be a wrapper around that thread.
  return std::exchange(waiting.other_loaders_s, 0) > 0 ? std::optional(waiting) : std::nullopt;
}

// A batch's digest is taken just after its delivery, so the delivery decides whether it counts.
std::optional<DigestChain> chain_digests(const record::LogReader& log, const Steps& steps) {
  DigestChain chain;
  uint64_t delivered = 0;
  for (const Event& event : log.events()) {
    if (!is_whole(event) || event.name != steps.loader) continue;
    if (event.kind == Kind::kWait && event.end_ns > steps.edges_ns.back()) break;
    delivered += delivers(event) ? 1 : 0;
    if (event.kind != Kind::kDigest) continue;
    if (event.value == 0) return std::nullopt;
    chain.digest = digest(bytes_of_value(event.value), chain.digest);
    ++chain.batches;
  }
  return chain.batches > 0 && chain.batches == delivered ? std::optional(chain) : std::nullopt;
}

}  // namespace feedline::analysis
