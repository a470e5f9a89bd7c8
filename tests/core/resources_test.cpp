#include "analysis/resources.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <random>

#include "base/error.h"
#include "record/reading_log.h"
#include "scratch_folder.h"

namespace feedline::analysis {
namespace {

using Pids = std::vector<uint32_t>;

constexpr int64_t kMsNs = 1'000'000;

class Readings : public testing::Test {
 protected:
  void write(int64_t at_ms, uint32_t pid, const std::string& name, uint64_t value,
             uint8_t flags = 0) {
    record::Readings readings;
    readings.add(name, value);
    log.write(at_ms * kMsNs, pid, readings, flags);
  }

  // Five seconds in which it gains 1,000 bytes a second and uses half a core.
  void write_life(int64_t from_ms, uint32_t pid) {
    for (int ms = 0; ms <= 5000; ms += 250) {
      write(from_ms + ms, pid, "rss_bytes", 7000 + ms, ms == 0 ? record::kNewProcess : 0);
      write(from_ms + ms, pid, "cpu_ns_total", ms * kMsNs / 2);
    }
  }

  [[nodiscard]] Resources read(int64_t from_ms, int64_t to_ms) const {
    return {record::LogReader(path), from_ms * kMsNs, to_ms * kMsNs};
  }

  [[nodiscard]] Usage use(const Pids& pids, int64_t from_ms, int64_t to_ms) const {
    return read(from_ms, to_ms).use_of(pids).value_or(Usage{});
  }

  ScratchFolder folder;
  std::filesystem::path path = folder.path() / "host.samples";
  record::ReadingLog log{path, 1 << 20};
};

TEST_F(Readings, AreCutToTheWindow) {
  write_life(0, 5);
  const Usage usage = use({5}, 1100, 3100);
  const Level& rss = usage.levels.at("rss_bytes");
  EXPECT_EQ(rss.first, 8250);
  EXPECT_EQ(rss.last, 10000);
  EXPECT_EQ(rss.peak, 10000);
  EXPECT_NEAR(rss.growth_per_s.value_or(0), 1000, 1e-6);
  EXPECT_NEAR(rss.series.at(0).at_s, 0.15, 1e-9);
  EXPECT_EQ(usage.whole_run.at("rss_bytes"), 12000);

  const Total& cpu = usage.totals.at("cpu_ns_total");
  EXPECT_NEAR(cpu.increase, 1e9, 1);
  EXPECT_NEAR(cpu.covered_s, 2, 1e-9);
  EXPECT_NEAR(cpu.rates.quantiles().value_or(Quantiles{}).max, 5e8, 1);
  EXPECT_EQ(usage.whole_run.at("cpu_ns_total"), 2.5e9);
}

TEST_F(Readings, GrowthIsWithinALifeEvenIfTheIdIsUsedAgain) {
  write_life(0, 5);
  write_life(6000, 6);
  write_life(12000, 5);
  write_life(30000, 7);
  EXPECT_EQ(read(0, 20000).pids(), (Pids{5, 6}));
  EXPECT_FALSE(read(0, 20000).use_of(Pids{7}));
  const Usage usage = use({6, 5, 5, 7}, 0, 20000);
  EXPECT_NEAR(usage.levels.at("rss_bytes").growth_per_s.value_or(0), 1000, 1e-6);
  EXPECT_LE(usage.levels.at("rss_bytes").series.size(), kMostSeriesPoints);
  EXPECT_NEAR(usage.totals.at("cpu_ns_total").covered_s, 15, 1e-9);
  EXPECT_NEAR(usage.totals.at("cpu_ns_total").increase, 7.5e9, 1);
}

TEST_F(Readings, AShortWindowTakesItsNeighbours) {
  write_life(0, 5);
  const Usage usage = use({5}, 1010, 1020);
  const Level& rss = usage.levels.at("rss_bytes");
  EXPECT_EQ(rss.first, 8000);
  EXPECT_EQ(rss.last, 8250);
  EXPECT_FALSE(rss.growth_per_s);
  EXPECT_NEAR(usage.totals.at("cpu_ns_total").increase, 5e6, 1);
}

TEST_F(Readings, ASeriesKeepsItsPeakAndSoDoesTheRun) {
  for (int ms = 0; ms < 5000; ++ms) write(ms, 0, "job_pss_bytes", ms == 1234 ? 99 : ms % 7);
  const auto series = read(0, 5000).host().levels.at("job_pss_bytes").series;
  EXPECT_EQ(series.size(), kMostSeriesPoints);
  EXPECT_NEAR(std::ranges::max(series, {}, &Point::value).at_s, 1.234, 1e-9);
  const Resources later = read(6000, 7000);
  EXPECT_TRUE(later.host().levels.empty());
  EXPECT_EQ(later.host().whole_run.at("job_pss_bytes"), 99);
}

TEST_F(Readings, CountForTheTimeThatTheyStandFor) {
  for (int ms = 0; ms < 1000; ms += 10) write(ms, 0, "threads", 1);
  for (int ms = 1000; ms < 20000; ms += 2000) write(ms, 0, "threads", 8);
  const Histogram threads = read(0, 20000).host().levels.at("threads").values;
  EXPECT_EQ(threads.quantiles().value_or(Quantiles{}).p50, 8);
}

TEST_F(Readings, AResetOrAShortIntervalMakesNoSpike) {
  for (const auto& [ms, value] : {std::pair{0, 50}, {1000, 60}, {2000, 0}, {2999, 5}, {3000, 10}}) {
    write(ms, 0, "bytes_total", value);
  }
  const Total total = read(0, 3000).host().totals.at("bytes_total");
  EXPECT_NEAR(total.covered_s, 2, 1e-9);
  EXPECT_NEAR(total.rates.quantiles().value_or(Quantiles{}).max, 10, 1e-9);
}

void expect_sound(const Usage& usage) {
  for (const auto& [name, level] : usage.levels) {
    EXPECT_TRUE(std::isfinite(level.growth_per_s.value_or(0)));
    EXPECT_GT(level.values.count(), 0U);
    EXPECT_LE(level.series.size(), kMostSeriesPoints);
  }
  for (const auto& [name, total] : usage.totals) {
    EXPECT_TRUE(std::isfinite(total.increase) && total.increase >= 0);
    EXPECT_GT(total.covered_s, 0);
  }
}

TEST_F(Readings, ADamagedLogIsReadOrRefused) {
  for (const uint32_t pid : {0, 5, 6}) write_life(int64_t{1000} * pid, pid);
  const auto copy = folder.path() / "copy";
  std::minstd_rand random(1);
  size_t refused = 0;
  for (int round = 0; round < 300; ++round) {
    std::filesystem::copy_file(path, copy, std::filesystem::copy_options::overwrite_existing);
    {
      std::fstream file(copy, std::ios::in | std::ios::out | std::ios::binary);
      for (int change = 0; change < 40; ++change) {
        const size_t at =
            change == 0 ? random() % 300 : sizeof(record::LogHeader) + random() % 4000;
        const auto byte = static_cast<char>(random());
        file.seekp(static_cast<std::streamoff>(at)).put(byte);
        // The same damage to both times passes for a reading.
        if (change % 2 == 1) file.seekp(static_cast<std::streamoff>(at + 8)).put(byte);
      }
    }
    if (round % 5 == 0) std::filesystem::resize_file(copy, random() % 22000);
    try {
      const Resources resources(record::LogReader(copy), round % 3 == 0 ? INT64_MIN : 900 * kMsNs,
                                round % 2 == 0 ? INT64_MAX : 9000 * kMsNs);
      expect_sound(resources.host());
      expect_sound(resources.use_of(resources.pids()).value_or(Usage{}));
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 10U);
  EXPECT_LT(refused, 150U);
}

}  // namespace
}  // namespace feedline::analysis
