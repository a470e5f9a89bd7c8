#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>
#include <numeric>
#include <random>

#include "analysis/metrics.h"
#include "analysis/trace.h"
#include "analysis/trace_file.h"
#include "record/log_writer.h"
#include "scratch_folder.h"

namespace feedline::analysis {
namespace {

using enum record::Kind;

constexpr record::Name kTrain = 1;
constexpr record::Name kEvaluate = 2;
constexpr record::Name kResize = 3;

// Writes one process's log, in milliseconds.
class Script {
 public:
  Script(const std::filesystem::path& path, uint32_t pid) : path_(path), log_(path), pid_(pid) {
    log_.set_name(kTrain, "Train");
    log_.set_name(kEvaluate, "Evaluate");
    log_.set_name(kResize, "Re\"size");
    patch(offsetof(record::LogHeader, pid), pid);
  }

  void add(record::Kind kind, int64_t from_ms, int64_t to_ms, record::Name name = 0,
           uint64_t value = 0, uint8_t flags = 0) {
    log_.append({(base_ms + from_ms) * 1000000, (base_ms + to_ms) * 1000000, value, pid_, name,
                 flags, kind});
    if (!std::exchange(opened_, true)) {
      patch(offsetof(record::LogHeader, opened_ns), (base_ms + to_ms) * 1000000);
    }
  }

  uint64_t text(std::string_view text) { return log_.append_text(text); }

  int64_t base_ms = 0;

 private:
  template <typename Value>
  void patch(std::streamoff at, Value value) {
    std::fstream file(path_, std::ios::in | std::ios::out | std::ios::binary);
    file.seekp(at).write(reinterpret_cast<const char*>(&value), sizeof value);
  }

  std::filesystem::path path_;
  record::LogWriter log_;
  uint32_t pid_;
  bool opened_ = false;
};

analysis::Run read(const ScratchFolder& folder) {
  return read_run(std::array{folder.path()});
}

// Ten steps of 100 ms with no workers. Each waits 40 ms for its batch, and evaluates for 15.
void write_job(const std::filesystem::path& path, int rank) {
  Script job(path, 1);
  job.add(kRank, 0, 0, 0, rank);
  const uint64_t line = job.text("train.py:7 in a function whose name is long");
  for (; job.base_ms < 1000; job.base_ms += 100) {
    job.add(kRead, 3, 5, 0, 1000);
    job.add(kDecode, 2, 12, 0, record::pack_size({640, 480}));
    job.add(kDecode, 15, 20);
    job.add(kTransform, 14, 30, kResize);
    job.add(kLine, 29, 31, 0, line);
    job.add(kLine, 31, 32);
    job.add(kSample, 2, 32, 0, job.text("photo " + std::to_string(job.base_ms % 200)));
    job.add(kCollate, 33, 36);
    job.add(kFetch, 1, 39, 0, 20000000);
    job.add(kWait, 0, 40, kTrain, 8);
    job.add(kDigest, 40, 41, kTrain, 5 + job.base_ms);
    job.add(kTransfer, 42, 44);
    job.add(kCollective, 64, 70, kResize);
    job.add(kBackward, 55, 70);
    job.add(kOptimizer, 72, 80);
    job.add(kStep, 80, 80);
    job.add(kDecode, 86, 88);
    job.add(kFetch, 85, 89);
    job.add(kWait, 85, 95, kEvaluate, 1, record::kNoGrad);
  }
}

void expect_parts(const RankMetrics& rank, const std::map<std::string, double>& ms_a_step) {
  ASSERT_EQ(rank.parts.host_s.size(), ms_a_step.size());
  for (const auto& [name, ms] : ms_a_step) {
    EXPECT_NEAR(rank.parts.host_s.at(name).sum() * 1000 / static_cast<double>(rank.steps), ms, 1e-6)
        << name;
  }
}

TEST(Metrics, FollowFromKnownEvents) {
  const ScratchFolder folder;
  write_job(folder.path() / "a.events", 0);
  const Metrics metrics = measure(read(folder), {.warmup = 2, .steps = 5});
  ASSERT_EQ(metrics.ranks.size(), 1U);
  const RankMetrics& rank = metrics.ranks[0];
  const LoaderMetrics& loader = rank.loaders.at(0);
  EXPECT_EQ(loader.name, "Train");
  EXPECT_EQ(rank.loaders.at(1).role, Role::kEvaluation);
  EXPECT_EQ(rank.steps, 5U);
  EXPECT_EQ(loader.deliveries.samples.sum(), 40);
  EXPECT_EQ(rank.digests.value_or(DigestChain{}).batches, 7U);
  EXPECT_EQ(rank.edges_ns.back() - rank.edges_ns.front(), 500000000);
  EXPECT_NEAR(rank.waiting.value_or(Waiting{}).total_s, 0.2, 1e-9);
  EXPECT_EQ(rank.waiting.value_or(Waiting{}).other_loaders_s, 0);
  EXPECT_NEAR(metrics.step_time_s.value_or(Quantiles{}).p99, 0.1, 1e-9);
  expect_parts(rank, {{"data_wait", 40},
                      {"transfer", 2},
                      {"forward", 12},
                      {"backward", 9},
                      {"collective", 6},
                      {"optimizer", 8},
                      {"evaluation", 15},
                      {"other", 8}});

  const Work& work = loader.workers.at(0).work;
  EXPECT_NEAR(work.cpu_s, 0.1, 1e-9);
  const std::map<std::string, double> ms_a_batch{
      {"read", 2},    {"decode", 13}, {"transform:Re\"size", 11},
      {"collate", 3}, {"other", 9},   {"transfer", 2}};
  ASSERT_EQ(work.stages.size(), ms_a_batch.size());
  for (const auto& [name, ms] : ms_a_batch) {
    EXPECT_NEAR(work.stages.at(name).self_s.sum(), 5 * ms / 1000, 1e-9) << name;
  }
  EXPECT_EQ(work.stages.at("read").amount, 5000);
  EXPECT_NEAR(work.lines.at({"other", "train.py:7 in a function whose name is long"}), 0.03, 1e-9);
  EXPECT_EQ(work.facts.at("image height").sum(), 5 * 480);
  EXPECT_EQ(work.facts.at("images in a sample").sum(), 5);
  EXPECT_EQ(work.slowest.size(), 2U);
}

TEST(Metrics, AClosureRunsBothPassesInsideTheOptimizer) {
  const ScratchFolder folder;
  {
    Script job(folder.path() / "a.events", 1);
    job.add(kRank, 0, 0);
    for (; job.base_ms < 300; job.base_ms += 100) {
      job.add(kWait, 0, 10, kTrain, 8);
      job.add(kBackward, 50, 90);
      job.add(kOptimizer, 20, 100);
      job.add(kStep, 100, 100);
    }
  }
  expect_parts(measure(read(folder), {}).ranks.at(0),
               {{"data_wait", 10}, {"forward", 40}, {"backward", 40}, {"optimizer", 10}});
}

TEST(Metrics, AnEvaluationWithGradientsOnIsNotTheMainLoaderHoweverSlow) {
  const ScratchFolder folder;
  {
    Script job(folder.path() / "a.events", 1);
    job.add(kRank, 0, 0);
    for (; job.base_ms < 500; job.base_ms += 100) {
      job.add(kIterate, 0, 0, kEvaluate);
      job.add(kWait, 0, 80, kEvaluate, 1);
      job.add(kWait, 81, 82, kTrain, 8);
      job.add(kStep, 100, 100);
    }
  }
  const auto loaders = measure(read(folder), {}).ranks.at(0).loaders;
  EXPECT_EQ(loaders.at(0).name, "Train");
  EXPECT_EQ(loaders.at(1).role, Role::kEvaluation);
  EXPECT_EQ(measure(read(folder), {.loader = "Evaluate"}).ranks.at(0).loaders.at(0).name,
            "Evaluate");
}

// In each of two epochs, worker 0 takes 80 ms over task 0, while worker 1 has task 1 after 20.
void write_workers(const std::filesystem::path& folder) {
  Script trainer(folder / "trainer.events", 1);
  std::array<Script, 2> workers{Script(folder / "0.events", 2), Script(folder / "1.events", 3)};
  trainer.add(kRank, 0, 0);
  for (const int64_t base_ms : {0, 100}) {
    trainer.base_ms = base_ms;
    trainer.add(kIterate, 0, 3, kTrain, 2);
    for (uint64_t task = 0; task < 2; ++task) {
      trainer.add(kWorker, 3, 3, kTrain, (2 + task) | task << 32);
      Script& worker = workers.at(task);
      const int64_t done_ms = task == 0 ? 80 : 20;
      worker.base_ms = base_ms;
      worker.add(kTask, 4, 4, 0, task);
      worker.add(kFetch, 5, done_ms);
      worker.add(kSend, done_ms, done_ms + 2, 0, task);
    }
    trainer.add(kDeliver, 85, 85, kTrain, 0);
    trainer.add(kWait, 3, 85, kTrain, 4);
    trainer.add(kDeliver, 91, 91, kTrain, 1);
    trainer.add(kWait, 90, 91, kTrain, 4);
    trainer.add(kWait, 95, 99, kTrain, 0, record::kExhausted);
  }
  trainer.add(kDeath, 99, 99, 0, 3 | uint64_t{137} << 32);
}

TEST(Queue, AReadyBatchIsStuckBehindASlowOne) {
  const ScratchFolder folder;
  write_workers(folder.path());
  const Metrics metrics = measure(read(folder), {});
  const LoaderMetrics& loader = metrics.ranks.at(0).loaders.at(0);
  EXPECT_EQ(loader.queue.depth.count(), 4U);
  EXPECT_EQ(loader.queue.depth.sum(), 2);
  EXPECT_EQ(loader.queue.stuck_batches.sum(), 2);
  EXPECT_NEAR(loader.queue.stuck_wait_s, 2 * 0.06, 1e-9);
  EXPECT_NEAR(loader.queue.hand_over_s.sum(), 2 * 0.005, 1e-9);
  EXPECT_NEAR(loader.deliveries.epoch_stall_s.sum(), 0.004 + 0.003 + 0.082, 1e-9);
  const Work& second = loader.workers.at(2).work;
  EXPECT_NEAR(second.idle_s.sum(), 0.085, 1e-9);
  EXPECT_NEAR(std::reduce(second.busy_s_by_period.begin(), second.busy_s_by_period.end()), 0.03,
              1e-9);
  EXPECT_EQ(metrics.deaths.at(0).worker, 1);
}

TEST(Metrics, ARepeatedRankCountsOnce) {
  const ScratchFolder folder;
  write_job(folder.path() / "a.events", 0);
  write_job(folder.path() / "b.events", 1);
  write_job(folder.path() / "c.events", 1);
  const Metrics metrics = measure(read(folder), {});
  EXPECT_EQ(metrics.ranks.size(), 2U);
  EXPECT_EQ(metrics.repeated_ranks, 1U);
  EXPECT_TRUE(metrics.restarts.empty());
}

struct Pass {
  std::optional<uint64_t> epoch;
  uint64_t from = 0;
  uint64_t to = 0;  // An epoch has ten samples.
};

// Each sample is a step of 10 ms, and the second attempt starts a second after the first.
Restart restart_between(const std::vector<Pass>& first, const std::vector<Pass>& second) {
  const ScratchFolder folder;
  uint32_t pid = 0;
  for (const auto& passes : {first, second}) {
    ++pid;
    Script job(folder.path() / (std::to_string(pid) + ".events"), pid);
    job.base_ms = int64_t{1000} * pid;
    job.add(kRank, 0, 0);
    for (const Pass& pass : passes) {
      job.add(kIterate, 0, 0, kTrain);
      if (pass.epoch) job.add(kEpoch, 0, 0, kTrain, *pass.epoch);
      for (uint64_t sample = pass.from; sample < pass.to; ++sample, job.base_ms += 10) {
        job.add(kIdentity, 1, 1, kTrain, sample);
        job.add(kWait, 0, 1, kTrain, 1);
        job.add(kStep, 10, 10);
      }
      if (pass.to == 10) job.add(kWait, 0, 0, kTrain, 0, record::kExhausted);
    }
  }
  return measure(read(folder), {}).restarts.at(0);
}

// Repeated, and skipped or else -1.
std::pair<int, int> overlap_of(const std::vector<Pass>& first, const std::vector<Pass>& second) {
  const Overlap overlap =
      restart_between(first, second).overlap.value_or(Overlap{.repeated = 999, .epochs = {}});
  return {overlap.repeated, overlap.epochs ? (*overlap.epochs * 10) - overlap.covered : -1};
}

TEST(Restarts, CountTheSamplesRepeatedAndSkipped) {
  const std::vector<Pass> failed{{0, 0, 10}, {1, 0, 6}};
  EXPECT_EQ(overlap_of(failed, {{1, 6, 10}, {2, 0, 10}}), std::pair(0, 0));
  EXPECT_EQ(overlap_of(failed, {{1, 4, 10}}), std::pair(2, 0));
  EXPECT_EQ(overlap_of(failed, {{1, 9, 10}}), std::pair(0, 3));
  EXPECT_EQ(overlap_of(failed, {{2, 0, 10}}), std::pair(0, 4));
  EXPECT_EQ(overlap_of(failed, {{0, 0, 10}, {1, 0, 10}}), std::pair(16, 0));
  EXPECT_EQ(overlap_of(failed, {{1, 5, 8}}), std::pair(1, -1));
  EXPECT_EQ(overlap_of({{{}, 0, 10}, {{}, 0, 6}}, {{{}, 3, 10}, {{}, 0, 10}}), std::pair(3, 0));
  EXPECT_NEAR(restart_between(failed, {{1, 6, 10}}).downtime_s.value_or(0), 1 - 0.16, 1e-9);
}

TEST(Histogram, FollowsTheExactQuantiles) {
  std::minstd_rand random(2);
  std::lognormal_distribution<double> times(-5, 2);
  std::vector<double> values(20000);
  std::array<Histogram, 2> halves;
  for (double& value : values) halves.at(random() % 2).add(value = times(random));
  halves[0].merge(halves[1]);
  const Quantiles exact = quantiles(values);
  const Quantiles found = halves[0].quantiles().value_or(Quantiles{});
  EXPECT_NEAR(found.p50 / exact.p50, 1, 0.016);
  EXPECT_NEAR(found.p95 / exact.p95, 1, 0.016);
  EXPECT_NEAR(found.p99 / exact.p99, 1, 0.016);
  EXPECT_EQ(found.max, exact.max);

  Histogram sides;
  for (const double side : {1023, 1024, 1025}) sides.add(side);
  EXPECT_EQ(sides.quantiles().value_or(Quantiles{}).p50, 1024);
}

TEST(Trace, ALongRunIsCutOff) {
  const ScratchFolder folder;
  write_job(folder.path() / "a.events", 0);
  EXPECT_FALSE(write_trace(read(folder), {}, folder.path() / "trace").samples_s);
  const TraceCuts cuts = write_trace(read(folder), {}, folder.path() / "trace", 45);
  EXPECT_NEAR(cuts.samples_s.value_or(0), 0.45, 0.05);
  EXPECT_NEAR(cuts.batches_s.value_or(0), 0.45, 0.05);
}

TEST(Trace, AnyNameIsValidJson) {
  EXPECT_EQ(TraceFile::quoted("a\"\\\n\xC3\xA9\xFF\xED\xA0\x80\xE2\x82"),
            "\"a\\\"\\\\?\xC3\xA9??????\"");
}

void damage(const std::filesystem::path& path, std::minstd_rand& random) {
  std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
  for (int change = 0; change < 30; ++change) {
    const size_t at = change == 0 ? random() % 300 : sizeof(record::LogHeader) + (random() % 3000);
    // Small numbers make other kinds and names, which the rest of the analysis then meets.
    file.seekp(static_cast<std::streamoff>(at))
        .put(static_cast<char>(random() % (change % 2 == 0 ? 256 : 34)));
  }
}

TEST(Metrics, ADamagedLogIsReadOrSetAside) {
  std::minstd_rand random(1);
  size_t set_aside = 0;
  for (int round = 0; round < 300; ++round) {
    const std::array<ScratchFolder, 2> nodes;
    write_job(nodes[0].path() / "a.events", 1);
    write_job(nodes[0].path() / "b.events", 0);
    write_workers(nodes[1].path());
    for (const ScratchFolder& node : nodes) {
      for (const auto& entry : std::filesystem::directory_iterator(node.path()))
        damage(entry, random);
    }
    if (round % 5 == 0)
      std::filesystem::resize_file(nodes[0].path() / "a.events", random() % 22000);
    const analysis::Run run = read_run(std::array{nodes[0].path(), nodes[1].path()});
    ASSERT_EQ(run.processes.size() + run.unreadable.size(), 5U);
    set_aside += run.unreadable.size();
    for (const RankMetrics& rank : measure(run, {}).ranks) {
      EXPECT_TRUE(std::ranges::is_sorted(rank.edges_ns));
    }
    write_trace(run, {}, nodes[0].path() / "trace");
  }
  EXPECT_GT(set_aside, 10U);
  EXPECT_LT(set_aside, 300U);
}

}  // namespace
}  // namespace feedline::analysis
