#include "analysis/work.h"

#include <algorithm>
#include <functional>

#include "analysis/run.h"

namespace feedline::analysis {
namespace {

void add_series(std::vector<double>& sum, const std::vector<double>& more) {
  sum.resize(std::max(sum.size(), more.size()));
  std::ranges::transform(more, sum, sum.begin(), std::plus());
}

}  // namespace

void Work::add_busy_time(const record::Event& event, const Window& window, int threads) {
  if (window.overlap_ns(event.start_ns, event.end_ns) == 0) return;
  const size_t last = window.period_of(std::min(event.end_ns, window.to_ns()));
  const size_t first = window.period_of(std::max(event.start_ns, window.from_ns()) + 1);
  for (size_t period = first; period <= last; ++period) {
    const int64_t inside_ns = std::min(event.end_ns, window.edges_ns[period + 1]) -
                              std::max(event.start_ns, window.edges_ns[period]);
    busy_s_by_period[period] += seconds(inside_ns) / threads;
  }
}

void Work::add_note(const std::string& topic, const std::string& text, uint64_t times) {
  auto& texts = notes[topic];
  if (texts.size() < kMostTexts || texts.contains(text)) texts[text] += times;
}

void Work::add_slow(const SlowSample& sample) {
  const auto same = std::ranges::find(slowest, sample.name, &SlowSample::name);
  if (same == slowest.end()) {
    slowest.push_back(sample);
  } else if (same->duration_s < sample.duration_s) {
    *same = sample;
  }
  std::ranges::stable_sort(slowest, std::greater(), &SlowSample::duration_s);
  if (slowest.size() > kSlowest) slowest.pop_back();
}

void Work::merge(const Work& other) {
  batch_s.merge(other.batch_s);
  sample_s.merge(other.sample_s);
  first_sample_s.merge(other.first_sample_s);
  idle_s.merge(other.idle_s);
  cpu_s += other.cpu_s;
  for (const auto& [name, stage] : other.stages) {
    stages[name].self_s.merge(stage.self_s);
    stages[name].amount += stage.amount;
  }
  for (const auto& [line, time_s] : other.lines) lines[line] += time_s;
  for (const auto& [name, values] : other.facts) facts[name].merge(values);
  for (const auto& [topic, texts] : other.notes) {
    for (const auto& [text, times] : texts) add_note(topic, text, times);
  }
  for (const SlowSample& sample : other.slowest) add_slow(sample);
  add_series(busy_s_by_period, other.busy_s_by_period);
  add_series(read_bytes_by_period, other.read_bytes_by_period);
}

}  // namespace feedline::analysis
