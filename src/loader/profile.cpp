#include "loader/profile.h"

#include <sys/resource.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/clock.h"
#include "record/recorder.h"

namespace feedline::loader {
namespace {

using record::Kind;

// A sample is named if it is among the slowest so far of its block. So every sample that can reach
// the report has a name, and most others cost none.
constexpr size_t kSlowestNamed = 10;
constexpr size_t kNamingBlock = 1024;
// The files of so many first samples are noted, and then one in so many batches.
constexpr size_t kNotedFiles = 16;

thread_local int64_t piece_start_ns = 0;
thread_local uint64_t late_read_bytes = 0;

// Since this thread last asked, so the scheduler's own work counts too.
uint64_t cpu_ns_since() {
  thread_local uint64_t before_ns = 0;
  const uint64_t now_ns = thread_cpu_ns();
  return now_ns - std::exchange(before_ns, now_ns);
}

// The same count as `read_bytes` in /proc, for one system call.
uint64_t device_bytes_since() {
  constexpr uint64_t kSectorBytes = 512;
  thread_local uint64_t before = 0;
  rusage usage{};
  if (::getrusage(RUSAGE_THREAD, &usage) != 0) return 0;
  const auto sectors = static_cast<uint64_t>(usage.ru_inblock);
  return kSectorBytes * (sectors - std::exchange(before, sectors));
}

uint64_t stored_bytes(const std::vector<dataset::Cell>& cells) {
  uint64_t total = 0;
  for (const dataset::Cell& cell : cells) total += cell.bytes.size() + stored_bytes(cell.items);
  return total;
}

std::string first_origin(const std::vector<dataset::Cell>& cells) {
  for (const dataset::Cell& cell : cells) {
    std::string origin = cell.items.empty() ? cell.origin : first_origin(cell.items);
    if (!origin.empty()) return origin;
  }
  return "";
}

bool notes_file(const Task& task) {
  const uint64_t serial = task.batch->serial;
  return serial == 0 ? task.slot < kNotedFiles : task.slot == 0 && serial % kNotedFiles == 0;
}

void mark(Kind kind, record::Name name, uint64_t value, int64_t at_ns = record::now_ns()) {
  record::emit({at_ns, at_ns, value, record::thread_id(), name, 0, kind});
}

}  // namespace

Profile::Profile(record::Name loader, size_t reading_threads, size_t making_threads, bool repeats)
    : threads_(reading_threads | making_threads << 32), repeats_(repeats) {
  work_for(loader);
}

void Profile::work_for(record::Name loader) {
  if (loader == loader_) return;
  mark(Kind::kCrew, loader, threads_);
  loader_ = loader;
}

void Profile::begin(const Task& task) {
  task.batch->costs.resize(task.batch->slots.size());
  piece_start_ns = record::now_ns();
  late_read_bytes = 0;
}

void Profile::count_late_read(size_t bytes) {
  late_read_bytes += bytes;
}

void Profile::end(const Task& task, record::Job job, bool failed) const {
  if (stopped_ || !record::recording(Kind::kPiece)) return;
  const int64_t end_ns = record::now_ns();
  const uint32_t thread = record::thread_id();
  if (task.slot != Task::kWholeBatch) {
    SampleCost& cost = task.batch->costs[task.slot];
    // The sample that stands in is not to blame for the one that failed.
    cost.work_ns = failed ? 0 : cost.work_ns + end_ns - piece_start_ns;
    cost.end_ns = end_ns;
    if (job == record::Job::kRead) {
      const std::vector<dataset::Cell>& cells = task.batch->slots[task.slot].cells;
      const uint64_t bytes = stored_bytes(cells);
      cost.read_bytes += bytes;
      cost.device_bytes += device_bytes_since();
      if (notes_file(task)) cost.origin = first_origin(cells);
      record::emit({piece_start_ns, end_ns, bytes, thread, 0, 0, Kind::kRead});
    } else if (late_read_bytes > 0) {
      cost.read_bytes += late_read_bytes;
      cost.device_bytes += device_bytes_since();
    }
  }
  const uint64_t piece = record::pack_piece({job, task.batch->serial, cpu_ns_since()});
  record::emit({piece_start_ns, end_ns, piece, thread, loader_, 0, Kind::kPiece});
}

void Profile::note_if_ready(const Batch& batch) const {
  if (batch.ready && !stopped_) mark(Kind::kReady, loader_, batch.serial);
}

// For each slot: its text, or 0.
std::vector<uint64_t> Profile::name_slowest(const Batch& batch, const Naming& name) {
  if (lately_ >= kNamingBlock) {
    lately_ = 0;
    slowest_ns_.clear();
  }
  lately_ += batch.costs.size();
  std::vector<uint64_t> texts(batch.costs.size());
  std::vector<size_t> slots(batch.costs.size());
  std::iota(slots.begin(), slots.end(), 0);
  const size_t candidates = std::min(slots.size(), kSlowestNamed);
  std::ranges::partial_sort(slots, slots.begin() + static_cast<ptrdiff_t>(candidates),
                            std::greater(), [&](size_t slot) { return batch.costs[slot].work_ns; });
  slots.resize(candidates);
  for (const size_t slot : slots) {
    const int64_t work_ns = batch.costs[slot].work_ns;
    if (slowest_ns_.size() == kSlowestNamed) {
      if (work_ns <= slowest_ns_.back()) break;
      slowest_ns_.pop_back();
    }
    slowest_ns_.insert(std::ranges::upper_bound(slowest_ns_, work_ns, std::greater()), work_ns);
    texts[slot] = name(batch.slots[slot].sample);
  }
  return texts;
}

std::vector<std::string> Profile::deliver(const Batch& batch, const Naming& name) {
  std::vector<std::string> files;
  if (record::recording(Kind::kLoaded)) {
    const std::vector<uint64_t> texts = name_slowest(batch, name);
    const int64_t now_ns = record::now_ns();
    uint64_t read_bytes = 0;
    uint64_t device_bytes = 0;
    for (size_t number = 0; number < batch.costs.size(); ++number) {
      const SampleCost& cost = batch.costs[number];
      const Slot& slot = batch.slots[number];
      read_bytes += cost.read_bytes;
      device_bytes += cost.device_bytes;
      if (!cost.origin.empty()) files.push_back(cost.origin);
      record::emit({cost.end_ns - cost.work_ns, cost.end_ns, texts[number], record::thread_id(),
                    loader_, 0, Kind::kLoaded});
      if (batch.padding) continue;
      const uint64_t sample = (uint64_t{slot.sample.part} << 48) ^ slot.sample.index;
      mark(Kind::kIdentity, loader_, repeats_ ? slot.entry.key : sample, now_ns);
    }
    static const record::Name read = record::intern("read bytes");
    static const record::Name device = record::intern("device bytes");
    mark(Kind::kFact, read, read_bytes, now_ns);
    mark(Kind::kFact, device, device_bytes, now_ns);
  }
  mark(Kind::kEpoch, loader_, batch.after.epoch);
  mark(Kind::kDeliver, loader_, batch.serial);
  return files;
}

}  // namespace feedline::loader
