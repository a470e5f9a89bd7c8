#include "analysis/counters.h"

#include <algorithm>
#include <cmath>

namespace feedline::analysis {
namespace {

// The kernel updates its times in steps of up to 10 ms, which would swamp a shorter interval.
constexpr double kShortestRateS = 0.1;

uint64_t weight(double seconds) {
  return static_cast<uint64_t>(std::max(std::round(seconds * 1000), 1.0));
}

std::optional<double> slope(std::span<const Point> points) {
  if (points.size() < 3) return std::nullopt;
  double mean_s = 0;
  for (const Point& point : points) mean_s += point.at_s;
  mean_s /= static_cast<double>(points.size());
  double covariance = 0;
  double variance = 0;
  for (const Point& point : points) {
    covariance += (point.at_s - mean_s) * (point.value - points[0].value);
    variance += (point.at_s - mean_s) * (point.at_s - mean_s);
  }
  return covariance / variance;
}

// Keeps the first and the last reading, and drops those between that are too close to a neighbour.
std::vector<Point> spaced(std::span<const Point> readings) {
  std::vector<Point> kept{readings.front()};
  for (const Point& point : readings) {
    if (point.at_s - kept.back().at_s >= kShortestRateS &&
        readings.back().at_s - point.at_s >= kShortestRateS) {
      kept.push_back(point);
    }
  }
  kept.push_back(readings.back());
  return kept;
}

std::vector<Point> join(const std::vector<Point>& one, const std::vector<Point>& other) {
  std::vector<Point> points(one.size() + other.size());
  std::ranges::merge(one, other, points.begin(), {}, &Point::at_s, &Point::at_s);
  return points;
}

}  // namespace

std::vector<Point> thin(std::vector<Point> points) {
  if (points.size() <= kMostSeriesPoints) return points;
  const double start_s = points.front().at_s;
  const double span_s = points.back().at_s - start_s;
  std::vector<Point> peaks;
  size_t last_part = SIZE_MAX;
  for (const Point& point : points) {
    const double fraction = span_s > 0 ? (point.at_s - start_s) / span_s : 0;
    const size_t part =
        std::min(static_cast<size_t>(fraction * kMostSeriesPoints), kMostSeriesPoints - 1);
    if (part != last_part) peaks.push_back(point);
    if (point.value > peaks.back().value) peaks.back() = point;
    last_part = part;
  }
  return peaks;
}

void Level::merge(const Level& later) {
  values.merge(later.values);
  last = later.last;
  peak = std::max(peak, later.peak);
  if (later.growth_per_s) {
    const double grown =
        (growth_per_s.value_or(0) * growth_span_s) + (*later.growth_per_s * later.growth_span_s);
    growth_span_s += later.growth_span_s;
    growth_per_s = grown / growth_span_s;
  }
  series = thin(join(series, later.series));
}

void Total::merge(const Total& later) {
  increase += later.increase;
  covered_s += later.covered_s;
  rates.merge(later.rates);
  series = thin(join(series, later.series));
}

Level summarise_level(std::span<const Point> readings, double window_s) {
  auto begin = std::ranges::lower_bound(readings, 0.0, {}, &Point::at_s);
  auto end = std::ranges::upper_bound(readings, window_s, {}, &Point::at_s);
  if (begin == end) {
    if (begin != readings.begin()) --begin;
    if (end != readings.end()) ++end;
  }
  std::vector<Point> points(begin, end);
  Level level;
  level.first = points.front().value;
  level.last = points.back().value;
  level.growth_per_s = slope(points);
  if (level.growth_per_s) level.growth_span_s = points.back().at_s - points.front().at_s;
  for (Point& point : points) point.at_s = std::clamp(point.at_s, 0.0, window_s);
  for (size_t i = 0; i < points.size(); ++i) {
    const double before_s = points[i == 0 ? 0 : i - 1].at_s;
    const double after_s = points[std::min(i + 1, points.size() - 1)].at_s;
    level.values.add(points[i].value, weight((after_s - before_s) / 2));
    level.peak = std::max(level.peak, points[i].value);
  }
  level.series = thin(std::move(points));
  return level;
}

std::optional<Total> summarise_total(std::span<const Point> readings, double window_s) {
  const std::vector<Point> points = spaced(readings);
  Total total;
  for (size_t i = 1; i < points.size(); ++i) {
    const Point& before = points[i - 1];
    const Point& after = points[i];
    const double from_s = std::max(before.at_s, 0.0);
    const double overlap_s = std::min(after.at_s, window_s) - from_s;
    // A total that falls was reset, and what it gained in that interval is unknown.
    if (overlap_s <= 0 || after.value < before.value) continue;
    const double rate = (after.value - before.value) / (after.at_s - before.at_s);
    total.increase += rate * overlap_s;
    total.covered_s += overlap_s;
    total.rates.add(rate, weight(overlap_s));
    total.series.push_back({from_s + (overlap_s / 2), rate});
  }
  if (total.series.empty()) return std::nullopt;
  total.series = thin(std::move(total.series));
  return total;
}

}  // namespace feedline::analysis
