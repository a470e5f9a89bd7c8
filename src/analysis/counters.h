#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "analysis/histogram.h"

// What the readings of one counter say about a window of time.
namespace feedline::analysis {

inline constexpr size_t kMostSeriesPoints = 48;

// Seconds from the window's start.
struct Point {
  double at_s = 0;
  double value = 0;
};

// The highest point in each of kMostSeriesPoints equal spans. The points must be in order of time.
std::vector<Point> thin(std::vector<Point> points);

// The interval between readings varies, so each histogram counts a value once for each millisecond
// that it stands for.
struct Level {
  Histogram values;
  double first = 0;
  double last = 0;
  double peak = 0;
  // By least squares. Empty with fewer than three readings in the window.
  std::optional<double> growth_per_s;
  double growth_span_s = 0;
  std::vector<Point> series;

  // Takes in a later process. The growth becomes the mean of the two, weighted by their spans.
  void merge(const Level& later);
};

struct Total {
  double increase = 0;
  double covered_s = 0;  // Above zero.
  Histogram rates;       // Per second, as is the series.
  std::vector<Point> series;

  void merge(const Total& later);
};

// Both take one or more readings in strict order of time, and the window's length. A level that has
// no reading in the window takes the one before it and the one after it.
Level summarise_level(std::span<const Point> readings, double window_s);
// Empty unless the window overlaps an interval between two readings.
std::optional<Total> summarise_total(std::span<const Point> readings, double window_s);

}  // namespace feedline::analysis
