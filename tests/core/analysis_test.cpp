#include <gtest/gtest.h>

#include <fstream>
#include <random>

#include "analysis/metrics.h"
#include "analysis/trace.h"
#include "record/log_writer.h"
#include "scratch_folder.h"

namespace feedline::analysis {
namespace {

using enum record::Kind;

constexpr record::Name kTrain = 1;
constexpr record::Name kEvaluate = 2;
constexpr record::Name kResize = 3;

// Ten steps of 100 ms with no workers. Each waits 40 ms for its batch, and evaluates for 10.
void write_job(const std::filesystem::path& path, int rank) {
  record::LogWriter log(path);
  log.set_name(kTrain, "Train");
  log.set_name(kResize, "Re\"size");
  int64_t base_ms = 0;
  const auto add = [&](record::Kind kind, int64_t from_ms, int64_t to_ms, record::Name name = 0,
                       uint64_t value = 0) {
    log.append({.start_ns = (base_ms + from_ms) * 1000000,
                .end_ns = (base_ms + to_ms) * 1000000,
                .value = value,
                .thread = 1,
                .name = name,
                .kind = kind});
  };
  add(kRank, 0, 0, 0, rank);
  for (; base_ms < 1000; base_ms += 100) {
    add(kRead, 3, 5);
    add(kDecode, 2, 12);
    add(kDecode, 15, 20);
    add(kTransform, 14, 30, kResize);
    add(kCollate, 33, 36);
    add(kFetch, 1, 39, 0, 20000000);
    add(kWait, 0, 40, kTrain, 8);
    add(kDigest, 40, 41, kTrain, 5 + base_ms);
    add(kStep, 80, 80);
    add(kDecode, 86, 88);
    add(kFetch, 85, 89);
    add(kWait, 85, 95, kEvaluate, 1);
  }
}

TEST(Metrics, FollowFromKnownEvents) {
  const ScratchFolder folder;
  write_job(folder.path() / "a.events", 0);
  const Metrics metrics = measure(read_run(folder.path()), {.warmup = 2, .steps = 5});
  ASSERT_EQ(metrics.ranks.size(), 1U);
  const RankMetrics& rank = metrics.ranks[0];
  EXPECT_EQ(rank.loader, "Train");
  EXPECT_EQ(rank.steps, 5U);
  EXPECT_EQ(rank.samples, 40U);
  EXPECT_EQ(rank.digested_batches, 7U);
  EXPECT_NEAR(rank.duration_s, 0.5, 1e-9);
  EXPECT_NEAR(rank.wait_s.value_or(0), 0.25, 1e-9);
  EXPECT_NEAR(rank.other_loaders_wait_s, 0.05, 1e-9);
  EXPECT_NEAR(metrics.step_time_s.value_or(Quantiles{}).p99, 0.1, 1e-9);

  const Work& work = rank.workers.at(0).work;
  EXPECT_NEAR(work.cpu_s, 0.1, 1e-9);
  const std::map<std::string, double> ms_a_batch{
      {"read", 2}, {"decode", 13}, {"transform:Re\"size", 11}, {"collate", 3}, {"other", 9}};
  ASSERT_EQ(work.stages.size(), ms_a_batch.size());
  for (const auto& [name, ms] : ms_a_batch) {
    EXPECT_NEAR(work.stages.at(name).self_s, 5 * ms / 1000, 1e-9) << name;
  }
}

TEST(Metrics, ARepeatedRankCountsOnce) {
  const ScratchFolder folder;
  write_job(folder.path() / "a.events", 0);
  write_job(folder.path() / "b.events", 1);
  write_job(folder.path() / "c.events", 1);
  const Metrics metrics = measure(read_run(folder.path()), {});
  EXPECT_EQ(metrics.ranks.size(), 2U);
  EXPECT_EQ(metrics.repeated_ranks, 1U);
}

TEST(Metrics, ADamagedLogIsReadOrSetAside) {
  const ScratchFolder folder;
  const auto path = folder.path() / "a.events";
  std::minstd_rand random(1);
  size_t set_aside = 0;
  for (int round = 0; round < 300; ++round) {
    std::filesystem::remove(path);
    write_job(path, 0);
    {
      std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
      for (int change = 0; change < 40; ++change) {
        const size_t at =
            change == 0 ? random() % 300 : sizeof(record::LogHeader) + random() % 3900;
        file.seekp(static_cast<std::streamoff>(at)).put(static_cast<char>(random()));
      }
    }
    if (round % 5 == 0) std::filesystem::resize_file(path, random() % 22000);
    const analysis::Run run = read_run(folder.path());
    ASSERT_EQ(run.processes.size() + run.unreadable.size(), 1U);
    set_aside += run.unreadable.size();
    for (const RankMetrics& rank : measure(run, {}).ranks) EXPECT_GE(rank.duration_s, 0);
    write_trace(run, folder.path() / "trace");
  }
  EXPECT_GT(set_aside, 10U);
  EXPECT_LT(set_aside, 150U);
}

}  // namespace
}  // namespace feedline::analysis
