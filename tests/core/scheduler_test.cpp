#include "loader/scheduler.h"

#include <gtest/gtest.h>

#include <atomic>
#include <cstring>
#include <future>
#include <thread>

#include "base/error.h"
#include "base/random.h"

namespace feedline::loader {
namespace {

using std::chrono_literals::operator""ms;

// Only a fault uses this up.
constexpr auto kLongEnough = 60'000ms;
constexpr uint64_t kSourceSize = 211;
constexpr size_t kSampleBytes = 4096;

using Hook = std::function<void(uint64_t sample)>;

// A sample's one cell is its number.
class Numbers final : public dataset::Source {
 public:
  Numbers(Hook on_read, const dataset::Distance& distance)
      : on_read_(std::move(on_read)), distance_(distance) {}

  [[nodiscard]] uint64_t size() const override { return kSourceSize; }
  [[nodiscard]] std::string describe(uint64_t /*sample*/) const override { return ""; }
  [[nodiscard]] std::unique_ptr<dataset::Reader> select(const std::vector<dataset::Column>& /*all*/,
                                                        uint64_t /*places*/) const override {
    struct Counting final : dataset::Reader {
      Hook on_read;
      dataset::Distance far;
      [[nodiscard]] dataset::Distance distance() const override { return far; }
      std::vector<dataset::Cell> read(uint64_t sample) override {
        on_read(sample);
        std::vector<dataset::Cell> cells(1);
        cells[0].bytes =
            Buffer::copy_of({reinterpret_cast<const uint8_t*>(&sample), sizeof sample});
        return cells;
      }
    };
    auto reader = std::make_unique<Counting>();
    reader->on_read = on_read_;
    reader->far = distance_;
    return reader;
  }

 private:
  Hook on_read_;
  dataset::Distance distance_;
};

// Writes the sample's number and its key into the batch. Every fifth is left to "Python".
class Stamp final : public Field {
 public:
  Stamp(Hook on_make, bool placed) : on_make_(std::move(on_make)), placed_(placed) {}

  [[nodiscard]] size_t placed_bytes(size_t /*output*/) const override {
    return placed_ ? kSampleBytes : 0;
  }
  [[nodiscard]] bool make(std::span<dataset::Cell> cells, const Outputs& out) const override {
    const dataset::Cell& cell = cells[0];
    std::array<uint64_t, 2> stamp{0, out.keys[0]};
    std::memcpy(stamp.data(), cell.bytes.data(), sizeof stamp[0]);
    on_make_(stamp[0]);
    if (!placed_) out.values[0].bytes = Buffer(kSampleBytes);
    std::memcpy(placed_ ? out.place(0) : out.values[0].bytes.data(), stamp.data(), sizeof stamp);
    return stamp[0] % 5 != 0;
  }

 private:
  Hook on_make_;
  bool placed_;
};

struct Setting {
  Limits limits{1 << 20, 1, 1000, 16, 24, false};
  Threads threads{3, 3};
  Hook on_read = [](uint64_t) {};
  Hook on_make = [](uint64_t) {};
  bool placed = true;
  bool shuffled = true;
  dataset::Distance distance;
};

// A scheduler, with two threads in Python's part. They fail every 35th sample.
class Running {
 public:
  explicit Running(const Setting& setting)
      : scheduler(stages_of(setting), {}, setting.limits, setting.threads),
        helpers_{std::jthread([this] { help(); }), std::jthread([this] { help(); })} {}
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;
  ~Running() { scheduler.close(); }

  Scheduler scheduler;

 private:
  static std::shared_ptr<Stages> stages_of(const Setting& setting) {
    const auto lanes = setting.shuffled ? std::optional(order::Lanes{}) : std::nullopt;
    auto schedule = std::make_shared<order::Schedule>(
        order::Order({{kSourceSize, kSourceSize, lanes}}, 7), std::make_shared<order::Batching>(),
        order::Split{.batch_size = 8});
    const std::shared_ptr<const dataset::Source> source =
        std::make_shared<Numbers>(setting.on_read, setting.distance);
    const BoundField field{
        {dataset::Column{}}, std::make_shared<Stamp>(setting.on_make, setting.placed), {1}};
    return std::make_shared<Stages>(schedule, std::vector{source}, std::vector{field});
  }

  void help() {
    while (const std::optional<Task> task = scheduler.python_task(kLongEnough)) {
      if (task->slot != Task::kWholeBatch &&
          task->batch->slots[task->slot].sample.index % 35 == 0) {
        scheduler.failed_in_python(*task, {Failure::Kind::kPython, {}, ""});
      } else {
        scheduler.done_in_python(*task, 0);
      }
    }
  }

  std::array<std::jthread, 2> helpers_;
};

// Three epochs' stamps. The batches are all kept to the end, so a reused block would show.
std::vector<uint64_t> stamps(const Setting& setting) {
  std::vector<std::shared_ptr<Batch>> batches;
  for (Running running(setting); batches.empty() || batches.back()->after.epoch < 3;) {
    batches.push_back(running.scheduler.next(kLongEnough));
    if (!batches.back()) return {};
  }
  std::vector<uint64_t> found;
  for (const auto& batch : batches) {
    for (size_t number = 0; number < batch->slots.size(); ++number) {
      const Slot& slot = batch->slots[number];
      std::array<uint64_t, 2> stamp{};
      std::memcpy(stamp.data(),
                  setting.placed ? batch->blocks[0].get() + (number * kSampleBytes)
                                 : slot.values[0].bytes.data(),
                  sizeof stamp);
      EXPECT_EQ(stamp[0], slot.sample.index);
      found.insert(found.end(), stamp.begin(), stamp.end());
    }
  }
  return found;
}

TEST(Scheduler, GivesTheSameBatchesForAnyThreadsAndLimits) {
  Setting setting;
  setting.on_read = [](uint64_t sample) {
    if (sample % 23 == 1) throw StorageError("gone");
    if (sample % 7 == 0) std::this_thread::yield();
  };
  setting.on_make = [](uint64_t sample) {
    if (sample % 29 == 2) throw BadData("bad");
  };
  const std::vector<uint64_t> expected = stamps(setting);
  ASSERT_EQ(expected.size(), kSourceSize * 2 * 3);
  Random random(3);
  for (int round = 0; round < 30; ++round) {
    setting.threads = {1 + random.below(5), 1 + random.below(5)};
    setting.limits = {random.below(4) * random.below(20 * kSampleBytes),
                      1 + random.below(2),
                      random.below(60),
                      1 + random.below(30),
                      24,
                      random.below(2) == 0};
    setting.placed = random.below(2) == 0;
    // Half are read ahead, from far to hardly at all.
    setting.distance = {random.below(2) * (1 + random.below(6)),
                        random.below(2) << random.below(30), 1 + random.below(9)};
    ASSERT_EQ(stamps(setting), expected) << "round " << round;
  }
}

TEST(Scheduler, GoesOnWithLaterBatchesWhileOneSampleIsStuck) {
  for (const bool in_reading : {true, false}) {
    std::promise<void> far_ahead;
    std::once_flag once;
    const Hook hook = [&, reached = far_ahead.get_future().share()](uint64_t sample) {
      if (sample == 100) std::call_once(once, [&] { far_ahead.set_value(); });
      if (sample != 1) return;
      EXPECT_EQ(reached.wait_for(kLongEnough), std::future_status::ready);
    };
    Setting setting{.threads = {2, 2}, .shuffled = false};
    (in_reading ? setting.on_read : setting.on_make) = hook;
    Running running(setting);
    EXPECT_EQ(running.scheduler.next(kLongEnough)->after.row, 8);
  }
}

TEST(Scheduler, HoldsNoMoreThanItsLimit) {
  for (const bool placed : {true, false}) {
    Setting setting{.placed = placed};
    setting.limits.prefetch_bytes = 40 * kSampleBytes;
    Running running(setting);
    // Only a sample that is being made can take it past the limit.
    const size_t most = (40 + (placed ? 0 : 8 + setting.threads.making) + 1) * kSampleBytes;
    for (int batch = 0; batch < 10; ++batch) {
      while (running.scheduler.backlog().held_bytes < 40 * kSampleBytes) std::this_thread::yield();
      std::this_thread::sleep_for(3ms);
      EXPECT_LE(running.scheduler.backlog().held_bytes, most);
      ASSERT_TRUE(running.scheduler.next(kLongEnough));
    }
  }
}

TEST(Scheduler, StartsTheNextEpochBeforeThisOneIsTaken) {
  std::atomic<int> reads = 0;
  Setting setting{.on_read = [&](uint64_t) { ++reads; }};
  setting.limits = {1 << 30, 1, 100'000, 16, 0, false};
  const Running running(setting);
  const size_t batches = 2 * ((kSourceSize + 7) / 8);
  while (running.scheduler.backlog().ready_batches < batches) std::this_thread::yield();
  EXPECT_EQ(reads, 2 * kSourceSize);
}

TEST(Scheduler, ClosesWhileAReadIsStuck) {
  const auto release = std::make_shared<std::promise<void>>();
  const auto entered = std::make_shared<std::atomic<bool>>(false);
  const Setting setting{.on_read = [entered, released = release->get_future().share()](uint64_t) {
    *entered = true;
    released.wait();
  }};
  Running running(setting);
  while (!*entered) std::this_thread::yield();
  running.scheduler.close();
  EXPECT_FALSE(running.scheduler.next(kLongEnough));
  release->set_value();
}

TEST(BlockPool, ReusesABlockOnlyOnceItIsLetGo) {
  auto pool = std::make_shared<BlockPool>();
  std::shared_ptr<uint8_t> first = pool->take(kSampleBytes);
  const uint8_t* const address = first.get();
  const std::shared_ptr<uint8_t> second = pool->take(kSampleBytes);
  EXPECT_NE(second.get(), address);
  first.reset();
  EXPECT_EQ(pool->take(kSampleBytes).get(), address);
  pool.reset();
  *second = 1;
}

TEST(BlockPool, KeepsEveryDedicatedBlockAndOnlySomeOthers) {
  for (const bool dedicated : {false, true}) {
    const auto pool = std::make_shared<BlockPool>();
    std::vector<std::shared_ptr<uint8_t>> taken(20);
    std::vector<uintptr_t> ends;
    for (auto& each : taken) {
      each = pool->take(kSampleBytes);
      ends.push_back(reinterpret_cast<uintptr_t>(each.get()) + kSampleBytes);
      EXPECT_NE(pool->block_at(ends.back()), pool->block_at(ends.back() - 1));
      if (dedicated) pool->block_at(ends.back() - 1)->dedicate();
    }
    taken.clear();
    const auto is_kept = [&](uintptr_t end) { return pool->block_at(end - 1) != nullptr; };
    EXPECT_EQ(std::ranges::count_if(ends, is_kept), dedicated ? 20 : 8);
  }
}

}  // namespace
}  // namespace feedline::loader
