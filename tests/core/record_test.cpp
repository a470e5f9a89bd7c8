#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <random>
#include <thread>

#include "record/kernel_text.h"
#include "record/line_table.h"
#include "record/log_reader.h"
#include "record/recorder.h"
#include "record/tally.h"
#include "scratch_folder.h"

namespace feedline::record {
namespace {

template <typename Work>
pid_t in_child(const Work& work) {
  const pid_t child = ::fork();
  if (child == 0) {
    work();
    ::_exit(0);
  }
  return child;
}

int status_of(pid_t child) {
  int status = 0;
  ::waitpid(child, &status, 0);
  return status;
}

int64_t whole_events(const LogReader& log) {
  return std::ranges::count_if(log.events(), is_whole);
}

TEST(Log, ThreadsLoseNothing) {
  const ScratchFolder folder;
  LogWriter writer(folder.path() / "a");
  {
    std::array<std::jthread, 4> threads;
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (uint64_t i = 0; i < 20000; ++i) writer.append({.value = i, .kind = Kind::kRead});
      });
    }
  }
  const LogReader log(folder.path() / "a");
  uint64_t sum = 0;
  for (const Event& event : log.events()) sum += event.value;
  EXPECT_EQ(whole_events(log), 80000);
  EXPECT_EQ(sum, 4ULL * 19999 * 20000 / 2);
}

TEST(Log, WrittenEventsLeaveTheProcessesMemory) {
  const auto mapped_kb = [] {
    const std::string status = read_kernel_text("/proc/self/status");
    return find_count(status, "RssFile:").value_or(0) + find_count(status, "RssShmem:").value_or(0);
  };
  const ScratchFolder folder;
  LogWriter writer(folder.path() / "a");
  const uint64_t before_kb = mapped_kb();
  ASSERT_GT(before_kb, 0U);
  constexpr int64_t kEvents = (16 << 20) / sizeof(Event);
  for (int64_t i = 0; i < kEvents; ++i) writer.append({.kind = Kind::kRead});
  EXPECT_LT(mapped_kb(), before_kb + 6000);
  EXPECT_EQ(whole_events(LogReader(folder.path() / "a")), kEvents);
}

TEST(Log, AFullLogCountsWhatItDrops) {
  const ScratchFolder folder;
  LogWriter writer(folder.path() / "a", 10);
  for (int i = 0; i < 25; ++i) writer.append({.kind = Kind::kRead});
  const LogReader log(folder.path() / "a");
  EXPECT_EQ(whole_events(log), 10);
  EXPECT_EQ(log.header().dropped, 15U);
}

TEST(Log, AFileThatCannotGrowCostsEventsAndNotTheProcess) {
  const ScratchFolder folder;
  const pid_t child = in_child([&] {
    const rlimit limit{100000, 100000};
    ::setrlimit(RLIMIT_FSIZE, &limit);
    LogWriter writer(folder.path() / "a");
    for (int i = 0; i < 9000; ++i) writer.append({.kind = Kind::kRead});
  });
  ASSERT_EQ(status_of(child), 0);
  const LogReader log(folder.path() / "a");
  EXPECT_GT(log.header().dropped, 0U);
  EXPECT_EQ(whole_events(log) + log.header().dropped, 9000U);
}

TEST(Log, TextsOfAnyLengthComeBack) {
  const ScratchFolder folder;
  LogWriter writer(folder.path() / "a");
  std::vector<std::pair<uint64_t, std::string>> texts;
  for (const size_t length : {0, 1, 23, 24, 25, 48, 1024}) {
    const std::string text(length, static_cast<char>(0xC0 + (length % 16)));
    texts.emplace_back(writer.append_text(text), text);
  }
  const uint64_t cut = writer.append_text(std::string(5000, 'x'));
  const LogReader log(folder.path() / "a");
  for (const auto& [number, text] : texts) EXPECT_EQ(log.text(number), text);
  EXPECT_EQ(log.text(cut).size(), kLongestText);
  EXPECT_EQ(log.text(cut + 1), "");
  EXPECT_EQ(whole_events(log), 0);
}

TEST(Budget, ProcessesTogetherGiveUpSamplesAndThenBatches) {
  constexpr size_t kLimitBytes = size_t{8} << 20;
  const ScratchFolder folder;
  Budget::create(folder.path(), kLimitBytes);
  for (int process = 0; process < 40; ++process) {
    ASSERT_EQ(status_of(in_child([&] {
                start(folder.path());
                for (int i = 0; i < 20000; ++i)
                  emit(i % 2 == 0 ? Kind::kDecode : Kind::kFetch, 0, now_ns());
              })),
              0);
  }
  const auto budget = Budget::open(folder.path(), false);
  const int64_t samples_ns = budget->ended_ns(Tier::kSamples).value_or(0);
  EXPECT_GT(samples_ns, 0);
  EXPECT_GT(budget->ended_ns(Tier::kBatches).value_or(0), samples_ns);
  size_t bytes = 0;
  for (const auto& entry : std::filesystem::directory_iterator(folder.path())) {
    if (entry.path().extension() != ".events") continue;
    bytes += entry.file_size();
    const LogReader log(entry.path());
    for (const Event& event : log.events())
      ASSERT_TRUE(event.kind != Kind::kDecode || event.end_ns <= samples_ns);
  }
  EXPECT_LE(bytes, kLimitBytes);
  EXPECT_GT(bytes, kLimitBytes * 3 / 4);
}

// Real tables are held against Python's own reading of them in tests/hooks/test_lines.py.
TEST(LineTable, AnyBytesAreSafe) {
  std::minstd_rand random(3);
  int found = 0;
  for (int round = 0; round < 20000; ++round) {
    std::vector<uint8_t> table(random() % 40);
    for (uint8_t& byte : table) byte = static_cast<uint8_t>(random());
    found += line_at(table, static_cast<int>(random()), random() % 200, 10 + (round % 2)) ? 1 : 0;
  }
  EXPECT_GT(found, 5000);
  EXPECT_LT(found, 20000);
}

TEST(Recorder, AForkedChildHasItsOwnLogWhichOutlivesAKill) {
  const ScratchFolder folder;
  const pid_t parent = in_child([&] {
    start(folder.path());
    const Name name = intern("known before the fork");
    emit(Kind::kTransform, name, now_ns());
    status_of(in_child([&] {
      emit(Kind::kTransform, name, now_ns());
      (void)std::raise(SIGKILL);
    }));
  });
  ASSERT_EQ(status_of(parent), 0);
  int logs = 0;
  for (const auto& entry : std::filesystem::directory_iterator(folder.path())) {
    const LogReader log(entry.path());
    ASSERT_EQ(whole_events(log), 1);
    EXPECT_EQ(log.events()[0].thread, log.header().pid);
    EXPECT_EQ(log.name(log.events()[0].name), "known before the fork");
    ++logs;
  }
  EXPECT_EQ(logs, 2);
}

TEST(Tally, AFileThatCannotBeWrittenIsStillRead) {
  using std::filesystem::perms;
  const ScratchFolder folder;
  Tally(folder.path() / "a").add("seen");
  std::filesystem::permissions(folder.path() / "a",
                               perms::owner_read | perms::group_read | perms::others_read);
  std::filesystem::permissions(folder.path(),
                               perms::owner_all | perms::group_exec | perms::others_exec);
  const pid_t child = in_child([&] {
    constexpr uid_t kNobody = 65534;
    // Permissions do not bind root.
    if (::chdir(folder.path().c_str()) != 0 || (::geteuid() == 0 && ::seteuid(kNobody) != 0)) {
      ::_exit(2);
    }
    Tally tally("a");
    ::_exit(!tally.add("seen") && tally.count("seen") == 1 ? 0 : 1);
  });
  EXPECT_EQ(status_of(child), 0);
}

TEST(Tally, ProcessesShareCounters) {
  const ScratchFolder folder;
  const Tally tally(folder.path() / "t");
  const auto count = [&] {
    Tally mine(folder.path() / "t");
    for (int i = 0; i < 30000; ++i) mine.add("label " + std::to_string(i % 3));
  };
  for (const pid_t child : {in_child(count), in_child(count)}) ASSERT_EQ(status_of(child), 0);
  EXPECT_EQ(tally.counts().size(), 3U);
  EXPECT_EQ(tally.count("label 2"), 20000U);
  EXPECT_EQ(tally.count("another"), 0U);
}

TEST(Tally, AFullTallyStillCountsTheLabelsThatItHas) {
  const ScratchFolder folder;
  Tally tally(folder.path() / "t");
  for (size_t i = 0; i < Tally::kMostCounters; ++i) ASSERT_TRUE(tally.add(std::to_string(i)));
  EXPECT_FALSE(tally.add("new"));
  EXPECT_TRUE(tally.add("7"));
  EXPECT_EQ(tally.count("7"), 2U);
}

}  // namespace
}  // namespace feedline::record
