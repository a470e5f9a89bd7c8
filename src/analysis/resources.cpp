#include "analysis/resources.h"

#include <algorithm>
#include <limits>
#include <set>
#include <unordered_map>

#include "record/reading.h"

namespace feedline::analysis {
namespace {

// The readings of the host or of one process.
struct Track {
  std::map<record::Name, std::vector<Point>> counters;
  double first_s = std::numeric_limits<double>::max();
  double last_s = std::numeric_limits<double>::lowest();

  void add(record::Name name, const Point& point) {
    std::vector<Point>& points = counters[name];
    if (!points.empty() && point.at_s <= points.back().at_s) return;
    points.push_back(point);
    first_s = std::min(first_s, point.at_s);
    last_s = std::max(last_s, point.at_s);
  }

  [[nodiscard]] bool overlaps(double window_s) const {
    return window_s >= 0 && first_s <= window_s && last_s >= 0;
  }
};

bool is_reading(const record::Event& event) {
  return event.kind == record::Kind::kReading && record::is_whole(event) &&
         event.start_ns == event.end_ns;
}

double seconds_between(int64_t from_ns, int64_t to_ns) {
  return static_cast<double>(std::max<int64_t>(to_ns, 0) - std::max<int64_t>(from_ns, 0)) / 1e9;
}

double whole_increase(std::span<const Point> points) {
  double increase = 0;
  for (size_t i = 1; i < points.size(); ++i) {
    increase += std::max(points[i].value - points[i - 1].value, 0.0);
  }
  return increase;
}

Usage summarise(const Track& track, const record::LogReader& log, double window_s) {
  Usage usage;
  for (const auto& [number, points] : track.counters) {
    const std::string name = log.name(number);
    if (name.empty()) continue;
    if (record::is_total(name)) {
      if (points.size() > 1) usage.whole_run[name] = whole_increase(points);
      if (auto total = summarise_total(points, window_s)) usage.totals[name] = std::move(*total);
    } else {
      usage.whole_run[name] = std::ranges::max(points, {}, &Point::value).value;
      if (track.overlaps(window_s)) usage.levels[name] = summarise_level(points, window_s);
    }
  }
  return usage;
}

template <typename Counter>
void merge(std::map<std::string, Counter>& counters, const std::map<std::string, Counter>& later) {
  for (const auto& [name, counter] : later) {
    if (const auto [known, is_new] = counters.try_emplace(name, counter); !is_new) {
      known->second.merge(counter);
    }
  }
}

}  // namespace

Resources::Resources(const record::LogReader& log, int64_t from_ns, int64_t to_ns)
    : dropped_(log.header().dropped) {
  const double window_s = seconds_between(from_ns, to_ns);
  const auto finish = [&](uint32_t pid, const Track& track) {
    if (pid == 0) {
      host_ = summarise(track, log, window_s);
    } else if (track.overlaps(window_s)) {
      lives_.emplace(pid, Life{track.first_s, summarise(track, log, window_s)});
    }
  };
  std::unordered_map<uint32_t, Track> tracks;
  for (const record::Event& event : log.events()) {
    if (!is_reading(event)) continue;
    Track& track = tracks[event.thread];
    if (event.thread != 0 && (event.flags & record::kNewProcess) != 0) {
      finish(event.thread, track);
      track = {};
    }
    track.add(event.name,
              {seconds_between(from_ns, event.start_ns), static_cast<double>(event.value)});
  }
  for (const auto& [pid, track] : tracks) finish(pid, track);
}

std::vector<uint32_t> Resources::pids() const {
  std::vector<uint32_t> pids;
  for (const auto& [pid, life] : lives_) {
    if (pids.empty() || pids.back() != pid) pids.push_back(pid);
  }
  return pids;
}

std::optional<Usage> Resources::use_of(std::span<const uint32_t> pids) const {
  std::vector<const Life*> lives;
  for (const uint32_t pid : std::set(pids.begin(), pids.end())) {
    for (auto [each, end] = lives_.equal_range(pid); each != end; ++each) {
      lives.push_back(&each->second);
    }
  }
  if (lives.empty()) return std::nullopt;
  std::ranges::sort(lives, {}, &Life::first_s);
  Usage usage;
  for (const Life* life : lives) {
    merge(usage.levels, life->usage.levels);
    merge(usage.totals, life->usage.totals);
    for (const auto& [name, value] : life->usage.whole_run) {
      double& combined = usage.whole_run[name];
      combined = record::is_total(name) ? combined + value : std::max(combined, value);
    }
  }
  return usage;
}

}  // namespace feedline::analysis
