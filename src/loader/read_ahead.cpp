#include "loader/read_ahead.h"

#include <algorithm>
#include <stdexcept>

#include "base/error.h"
#include "base/random.h"

namespace feedline::loader {
namespace {

// The lead is this for each request in flight.
constexpr uint64_t kLeadBytesARequest = uint64_t{1} << 20;
constexpr uint64_t kLeastLeadBytes = uint64_t{16} << 20;
// Until the first has come. It is high, since the samples may be videos.
constexpr uint64_t kGuessedSampleBytes = uint64_t{8} << 20;
constexpr uint64_t kMostLeadSamples = 8192;
// Neighbours come early only while less than this is held.
constexpr uint64_t kEarlyBytes = uint64_t{192} << 20;
constexpr uint64_t kMostEarlySamples = 16384;
constexpr uint64_t kBurstsALead = 4;
constexpr uint64_t kMostEpochsAhead = 64;

}  // namespace

ReadAhead::ReadAhead(const order::Schedule& schedule,
                     const std::vector<std::unique_ptr<dataset::Reader>>& readers,
                     order::Cursor from)
    : schedule_(schedule), readers_(readers), walk_(schedule, from), open_epoch_(from.epoch) {
  uint64_t shuffled_bytes = 0;
  for (size_t part = 0; part < readers.size(); ++part) {
    const dataset::Distance& distance = distances_.emplace_back(readers[part]->distance());
    if (distance.concurrency == 0) continue;
    threads_ = std::max(threads_, distance.concurrency);
    const uint64_t bytes = distance.sample_bytes > 0 ? distance.sample_bytes : kGuessedSampleBytes;
    sample_bytes_ = std::max(sample_bytes_, static_cast<double>(bytes));
    const order::Part& own = schedule.order().parts()[part];
    if (!distance.walks || !own.lanes || own.share == 0) continue;
    streams_ = streams_ || (own.sharding && own.sharding->streamed);
    // A lane that is narrower than the others takes longer to get through its run.
    const uint64_t samples = (own.lanes->run - 1) * schedule.places(part, {});
    shuffled_bytes += samples * bytes;
    shuffled_samples_ = std::max<uint64_t>(
        shuffled_samples_, 2 * scaled(samples, schedule.order().epoch_size(), own.share));
  }
  lead_bytes_ = std::max({threads_ * kLeadBytesARequest, kLeastLeadBytes, shuffled_bytes});
}

uint64_t ReadAhead::lead() const {
  return std::min(static_cast<uint64_t>(static_cast<double>(lead_bytes_) / sample_bytes_),
                  kMostLeadSamples);
}

uint64_t ReadAhead::horizon() const {
  // On average, a neighbour is held for half of the way.
  const auto early = static_cast<uint64_t>(2.0 * kEarlyBytes / sample_bytes_);
  return lead() + std::max(std::min(early, kMostEarlySamples), shuffled_samples_);
}

void ReadAhead::look_further() {
  const std::optional<order::Share> share = walk_.next();
  if (!share) return;
  for (const order::Entry& entry : share->entries) {
    const uint64_t serial = next_serial_++;
    const order::Batching& batching = schedule_.batching();
    if (!serves(entry.sample) || batching.unmeasured(entry.sample) ||
        batching.too_long(entry.sample))
      continue;
    const auto ticket = std::make_shared<Pending>();
    ticket->sample = entry.sample;
    ticket->serial = serial;
    ticket->epoch = share->after.epoch;
    by_key_[entry.key] = ticket;
    queue_.push_back(ticket);
    unstarted_.emplace(std::pair(entry.sample.part, entry.sample.index), ticket);
    readers_[entry.sample.part]->announce(entry.sample.index);
  }
}

bool ReadAhead::can_start() {
  // A stream's runs reach across the end of an epoch.
  const uint64_t last_epoch = open_epoch_ + (streams_ ? kMostEpochsAhead : 0);
  while (next_serial_ < needed_ + horizon() && walk_.epoch() <= last_epoch) look_further();
  // Requests leave in bursts. One at a time, each would find the core's caches cold.
  if (needed_ + lead() > due_ + (lead() / kBurstsALead)) due_ = needed_ + lead();
  while (!queue_.empty() && queue_.front()->started) queue_.pop_front();
  if (queue_.empty()) return false;
  const Pending& next = *queue_.front();
  return next.serial < needed_ || (next.epoch <= open_epoch_ && next.serial < due_ &&
                                   held_bytes_ < lead_bytes_ + kEarlyBytes);
}

std::deque<ReadAhead::Ticket> ReadAhead::start() {
  // The room opens gradually, so that the first batches do not wait behind later ones.
  const uint64_t early_bytes =
      std::min(kEarlyBytes, static_cast<uint64_t>(sample_bytes_) * 4 * needed_);
  std::deque<Ticket> tickets;
  // Of a sample that comes twice, the earlier turn is found first.
  const auto add = [&, part = queue_.front()->sample.part](uint64_t index, bool at_front) {
    const auto found = unstarted_.lower_bound({part, index});
    if (found == unstarted_.end() || found->first != std::pair(part, index)) return false;
    Pending& pending = *found->second;
    if (pending.serial >= due_ && !tickets.empty() && held_bytes_ >= early_bytes) return false;
    pending.started = true;
    held_bytes_ += pending.bytes = static_cast<size_t>(sample_bytes_);
    tickets.insert(at_front ? tickets.begin() : tickets.end(), std::move(found->second));
    unstarted_.erase(found);
    return true;
  };
  const order::SampleId urgent = queue_.front()->sample;
  const uint64_t most = distances_[urgent.part].neighbours;
  for (uint64_t index = urgent.index; tickets.size() < most && add(index, false);) ++index;
  for (uint64_t index = urgent.index - 1; tickets.size() < most && add(index, true);) --index;
  return tickets;
}

void ReadAhead::work() {
  for (Lock lock(mutex_);; lock.lock()) {
    to_work_.wait(lock, [&] { return closed_ || can_start(); });
    if (closed_) return;
    const std::deque<Ticket> tickets = start();
    if (can_start()) to_work_.notify_one();
    lock.unlock();
    const order::SampleId first = tickets.front()->sample;
    std::vector<dataset::Delivery> deliveries;
    try {
      deliveries = readers_[first.part]->read_neighbours(first.index, tickets.size());
    } catch (const std::exception&) {
      const auto fail = [fault = std::current_exception()]() -> std::vector<dataset::Cell> {
        std::rethrow_exception(fault);
      };
      deliveries.assign(tickets.size(), fail);
    }
    for (size_t number = 0; number < tickets.size(); ++number)
      finish(*tickets[number], deliveries[number]);
  }
}

void ReadAhead::finish(Pending& pending, const dataset::Delivery& delivery) {
  constexpr double kMostAveraged = 32;
  try {
    pending.cells = delivery();
  } catch (const std::exception&) {
    pending.fault = std::current_exception();
  }
  size_t bytes = 0;
  for (const dataset::Cell& cell : pending.cells) bytes += cell.held_bytes();
  const Lock lock(mutex_);
  pending.done = true;
  held_bytes_ += bytes - std::exchange(pending.bytes, bytes);
  // Where the sizes are known, the mean of a few would only make the lead jump.
  if (distances_[pending.sample.part].sample_bytes == 0 && !pending.fault) {
    averaged_ = std::min(averaged_ + 1, kMostAveraged);
    sample_bytes_ += (static_cast<double>(pending.bytes + 1) - sample_bytes_) / averaged_;
  }
  if (pending.serial < needed_) to_take_.notify_all();
}

std::vector<dataset::Cell> ReadAhead::take(const order::Entry& entry) {
  Lock lock(mutex_);
  for (const uint64_t last = walk_.epoch() + kMostEpochsAhead; !by_key_.contains(entry.key);
       look_further()) {
    if (walk_.epoch() > last) throw std::logic_error("a sample is not in the schedule");
  }
  const Ticket ticket = std::move(by_key_.extract(entry.key).mapped());
  needed_ = std::max(needed_, ticket->serial + 1);
  open_epoch_ = std::max(open_epoch_, ticket->epoch);
  if (can_start()) to_work_.notify_one();
  to_take_.wait(lock, [&] { return closed_ || ticket->done; });
  if (!ticket->done) throw StorageError("The loader was closed");
  held_bytes_ -= ticket->bytes;
  if (ticket->fault) std::rethrow_exception(std::exchange(ticket->fault, nullptr));
  return std::move(ticket->cells);
}

void ReadAhead::close() {
  const Lock lock(mutex_);
  closed_ = true;
  to_work_.notify_all();
  to_take_.notify_all();
}

}  // namespace feedline::loader
