#include "dataset/walking_reader.h"

#include <algorithm>
#include <condition_variable>
#include <list>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "dataset/shard_counts.h"
#include "dataset/shard_walk.h"

namespace feedline::dataset {
namespace {

// What a walker goes along: one shard, or the endless shards of a stream's lane. The number of its
// sample at a place is `first + place * stride`.
struct Track {
  bool is_lane = false;
  uint64_t number = 0;
  uint64_t first = 0;
  uint64_t stride = 1;

  bool operator==(const Track&) const = default;
};

struct Walker {
  Track track;
  // Of the sample that it reads next. These two change only under the reader's lock.
  uint64_t place = 0;
  bool busy = false;
  // The shard that it is in, and the place of that shard's first sample.
  uint64_t turn = 0;
  uint32_t shard = 0;
  uint64_t shard_start = 0;
  std::unique_ptr<ShardWalk> walk;
  // In its place, for a shard that is no tar.
  std::exception_ptr damage;
};

struct Arrival {
  std::shared_ptr<WalkedSample> sample;
  uint32_t shard = 0;
  // In the sample's place, where its shard is damaged.
  std::exception_ptr damage;

  [[nodiscard]] bool has_come() const { return sample || damage; }
};

class WalkingReader final : public Reader {
 public:
  WalkingReader(std::shared_ptr<const ShardSet> source, std::vector<Selector> selectors,
                uint64_t places, std::string notes)
      : source_(std::move(source)),
        selectors_(std::move(selectors)),
        streamed_(source_->sharding()->streamed),
        places_(places),
        access_(std::make_shared<store::Access>(source_->home())),
        counts_(std::move(notes)),
        shard_of_(
            [shards = source_->shard_count()](uint64_t, uint64_t turn) { return turn % shards; }) {}

  void deal(uint64_t lanes, const ShardOfTurn& shard_of) override {
    lanes_ = lanes;
    shard_of_ = shard_of;
  }

  [[nodiscard]] Distance distance() const override {
    // Its threads only hand out what the walks bring, and those fetch ahead by themselves.
    return {std::clamp<size_t>(2 * places_, 4, 64), source_->mean_sample_bytes(), 1, true};
  }

  void announce(uint64_t sample) override {
    const std::scoped_lock lock(mutex_);
    ++announced_[sample].reads;
  }

  [[nodiscard]] std::vector<Cell> read(uint64_t sample) override {
    const Arrival arrival = await(sample);
    if (arrival.damage) std::rethrow_exception(arrival.damage);
    const auto content = [&](const SampleMember& member, const Selector&, std::string origin) {
      if (member.is_link) {
        throw BadData(origin +
                      " is a hard link, which only index=\"full\" can follow. Use that, or "
                      "pack the shard again with `tar --hard-dereference`");
      }
      check_media_size(origin, member.size);
      return Cell{Cell::Type::kBytes,
                  Buffer::copy_of(arrival.sample->contents.at(member.data).bytes()),
                  std::move(origin),
                  {}};
    };
    return cells_of_sample(arrival.sample->headers, source_->name(arrival.shard), selectors_,
                           content);
  }

  void cancel() override { access_->cancel(); }

 private:
  struct Awaited {
    size_t reads = 0;
    Arrival arrival;
  };
  using Lock = std::unique_lock<std::mutex>;

  [[nodiscard]] Track track_of(uint64_t sample) const {
    if (!streamed_) {
      const uint32_t shard = source_->shard_of(sample);
      return {false, shard, source_->first_sample(shard), 1};
    }
    if (sample < kSpareSample) return {true, sample % lanes_, sample % lanes_, lanes_};
    return {false, (sample - kSpareSample) / kSparesAShard, sample - (sample % kSparesAShard), 1};
  }

  Arrival await(uint64_t sample) {
    // Ending a walk may wait for its requests, so that happens outside the lock.
    std::list<Walker> ended;
    Lock lock(mutex_);
    Awaited& awaited = announced_[sample];
    awaited.reads = std::max<size_t>(awaited.reads, 1);
    const Track track = track_of(sample);
    const uint64_t place = (sample - track.first) / track.stride;
    std::exception_ptr fault;
    // Another read of the same sample may end meanwhile, so the entry is looked up each time.
    while (!announced_[sample].arrival.has_come() && !fault) {
      if (const auto known = damaged_.find(track.number);
          !track.is_lane && known != damaged_.end() && place >= known->second.first) {
        fault = known->second.second;
        break;
      }
      const auto walker = walker_for(track, place, ended);
      if (walker->busy) {
        moved_.wait(lock);
        continue;
      }
      walker->busy = true;
      try {
        advance(*walker, place, lock);
      } catch (...) {
        fault = std::current_exception();
        if (!lock.owns_lock()) lock.lock();
      }
      walker->busy = false;
      const bool is_done = fault || (!track.is_lane && (!walker->walk || walker->walk->at_end()));
      (is_done ? ended : walkers_).splice((is_done ? ended : walkers_).begin(), walkers_, walker);
      moved_.notify_all();
    }
    const auto found = announced_.find(sample);
    Arrival arrival = found->second.arrival;
    if (found->second.reads <= 1) {
      announced_.erase(found);
    } else {
      --found->second.reads;
    }
    if (fault) std::rethrow_exception(fault);
    return arrival;
  }

  // The one that is nearest before that place.
  std::list<Walker>::iterator walker_for(const Track& track, uint64_t place,
                                         std::list<Walker>& ended) {
    auto best = walkers_.end();
    for (auto each = walkers_.begin(); each != walkers_.end(); ++each) {
      if (each->track != track || each->place > place) continue;
      if (best == walkers_.end() || each->place > best->place) best = each;
    }
    if (best != walkers_.end()) return best;
    // Substitutes and the ends of epochs leave walkers that nobody comes back to.
    if (walkers_.size() >= (2 * places_) + 8 && !walkers_.back().busy) {
      ended.splice(ended.begin(), walkers_, std::prev(walkers_.end()));
    }
    walkers_.emplace_front().track = track;
    return walkers_.begin();
  }

  // Until it has passed `place`, whose sample is then among the announced.
  void advance(Walker& walker, uint64_t place, Lock& lock) {
    for (uint64_t next = walker.place; next <= place; walker.place = ++next) {
      lock.unlock();
      next = reach_a_sample(walker, next, place);
      lock.lock();
      walker.place = next;
      const uint64_t sample = walker.track.first + (next * walker.track.stride);
      const bool is_wanted = next == place || announced_.contains(sample);
      lock.unlock();
      Arrival arrival = step(walker, next, is_wanted);
      lock.lock();
      const bool is_last = arrival.damage && !walker.track.is_lane;
      if (is_last) damaged_[walker.shard] = {next, arrival.damage};
      if (is_wanted) announced_[sample].arrival = std::move(arrival);
      if (is_wanted) moved_.notify_all();
      if (is_last) return;
    }
  }

  // Damage is the shard's last sample, the same for every rank. A lane goes on behind it.
  Arrival step(Walker& walker, uint64_t place, bool is_wanted) {
    const auto is_selected = [&](const SampleMember& member) {
      return is_wanted && std::ranges::any_of(selectors_, [&](auto& each) {
               return !!each.rank(member.extension);
             });
    };
    try {
      if (walker.damage) std::rethrow_exception(std::exchange(walker.damage, nullptr));
      auto sample = std::make_shared<WalkedSample>(walker.walk->next(is_selected));
      check_count(walker, place + 1);
      return {std::move(sample), walker.shard, nullptr};
    } catch (const BadData&) {
      if (streamed_) counts_.note(walker.shard, place + 1 - walker.shard_start);
      walker.walk.reset();
      ++walker.turn;
      return {nullptr, walker.shard, std::current_exception()};
    }
  }

  // Leaves the walker in a shard that has a sample left, and gives that sample's place.
  uint64_t reach_a_sample(Walker& walker, uint64_t next, uint64_t wanted) {
    for (uint64_t empty = 0; !walker.walk || walker.walk->at_end(); ++empty) {
      if (walker.walk && !walker.track.is_lane) {
        check_count(walker, next);
        throw BadData(source_->name(walker.shard) + " has too few samples to give a substitute");
      }
      if (empty > 64 + (4 * source_->shard_count()))
        throw BadData("The shards of the stream are empty");
      if (walker.walk) ++walker.turn;
      walker.walk.reset();
      walker.shard =
          walker.track.is_lane ? shard_of_(walker.track.number, walker.turn) : walker.track.number;
      walker.shard_start = next;
      const auto count = walker.track.is_lane ? counts_.of(walker.shard) : std::nullopt;
      if (count && can_skip(walker.track, next, *count, wanted)) {
        next += *count;
        ++walker.turn;
        if (*count > 0) empty = 0;
        continue;
      }
      const size_t ahead =
          std::clamp<size_t>(access_->store().settings().concurrency / places_, 2, 16);
      try {
        walker.walk = std::make_unique<ShardWalk>(
            access_->open(source_->object(walker.shard), {.blocks_kept = 1, .blocks_ahead = ahead}),
            access_->check());
      } catch (const BadData&) {
        walker.damage = std::current_exception();
        break;
      }
      if (walker.walk->at_end() && streamed_) counts_.note(walker.shard, 0);
    }
    return next;
  }

  // Whether nobody waits for any of the samples from that place on.
  bool can_skip(const Track& track, uint64_t first, uint64_t count, uint64_t wanted) {
    if (first + count > wanted) return false;
    const std::scoped_lock lock(mutex_);
    return std::ranges::none_of(announced_, [&](const auto& each) {
      const uint64_t place = (each.first - track.first) / track.stride;
      return !each.second.arrival.has_come() && track_of(each.first) == track &&
             place - first < count;
    });
  }

  // `passed` is the place behind the samples that the walker has read.
  void check_count(const Walker& walker, uint64_t passed) {
    const uint64_t found = passed - walker.shard_start;
    const bool at_end = walker.walk->at_end();
    if (streamed_) {
      if (at_end) counts_.note(walker.shard, found);
      return;
    }
    const uint64_t said =
        source_->first_sample(walker.shard + 1) - source_->first_sample(walker.shard);
    if (at_end == (found == said)) return;
    throw BadData(source_->name(walker.shard) + " holds " +
                  (at_end ? std::to_string(found) : "more") +
                  " samples, and the count beside it says " + std::to_string(said) +
                  ". Run `feedline index` on the shards, or pass index=\"stream\"");
  }

  std::shared_ptr<const ShardSet> source_;
  std::vector<Selector> selectors_;
  bool streamed_;
  uint64_t places_;
  std::shared_ptr<store::Access> access_;
  ShardCounts counts_;
  uint64_t lanes_ = 1;
  ShardOfTurn shard_of_;

  std::mutex mutex_;
  std::condition_variable moved_;
  // The one that was used last comes first.
  std::list<Walker> walkers_;
  std::unordered_map<uint64_t, Awaited> announced_;
  // By shard: the place from which it cannot be read, and why.
  std::unordered_map<uint64_t, std::pair<uint64_t, std::exception_ptr>> damaged_;
};

}  // namespace

std::unique_ptr<Reader> make_walking_reader(std::shared_ptr<const ShardSet> source,
                                            std::vector<Selector> selectors, uint64_t places,
                                            std::string notes) {
  return std::make_unique<WalkingReader>(std::move(source), std::move(selectors),
                                         std::max<uint64_t>(places, 1), std::move(notes));
}

}  // namespace feedline::dataset
