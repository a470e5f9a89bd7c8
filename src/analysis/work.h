#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "analysis/histogram.h"
#include "analysis/steps.h"

namespace feedline::analysis {

struct Stage {
  // Of each call, without the stages nested inside it.
  Histogram self_s;
  // Bytes, for the stages that move them.
  double amount = 0;
};

struct SlowSample {
  std::string name;
  double duration_s = 0;
  uint32_t pid = 0;
};

// What was done to make and deliver one loader's batches: by one process, or by several together.
struct Work {
  static constexpr size_t kSlowest = 10;
  static constexpr size_t kMostTexts = 4096;

  Histogram batch_s;
  Histogram sample_s;
  // Those of them that opened a worker's pass, and so may have opened files or filled a buffer.
  Histogram first_sample_s;
  // The gaps between a worker's batches.
  Histogram idle_s;
  double cpu_s = 0;
  // Keyed by stage_name().
  std::map<std::string, Stage> stages;
  // Seconds, by stage and line.
  std::map<std::pair<std::string, std::string>, double> lines;
  std::map<std::string, Histogram> facts;
  // How often each text was noted, by topic. Past kMostTexts of a topic, new ones are left out.
  std::map<std::string, std::map<std::string, uint64_t>> notes;
  // The slowest first, and each name once.
  std::vector<SlowSample> slowest;
  // By the window's periods. Unlike batch_s, this counts the part of a batch that lies inside.
  std::vector<double> busy_s_by_period;
  std::vector<double> read_bytes_by_period;

  void merge(const Work& other);
  // Spreads the event's time, divided by `threads`, over the periods that it lies in.
  void add_busy_time(const record::Event& event, const Window& window, int threads);
  void add_note(const std::string& topic, const std::string& text, uint64_t times);
  void add_slow(const SlowSample& sample);
};

}  // namespace feedline::analysis
