#include "dataset/range_reader.h"

#include <algorithm>
#include <utility>

#include "base/digest.h"
#include "base/text.h"
#include "dataset/shard_sample.h"
#include "dataset/video_cells.h"
#include "io/views.h"

namespace feedline::dataset {
namespace {

// Past this, a request costs little beside its bytes, and a second one uses another connection.
constexpr uint64_t kMergedBytes = uint64_t{2} << 20;
constexpr uint64_t kMostMergedSamples = 256;
// Between two samples lie only folders and hidden files.
constexpr uint64_t kMostGapBytes = uint64_t{64} << 10;

// A sample's bytes, in a buffer that it may share with its neighbours.
struct HeldSample {
  Placement place;
  // Null for one that is read in parts.
  std::shared_ptr<const Buffer> owner;
  Bytes bytes;
};

class RangeReader final : public Reader {
 public:
  RangeReader(std::shared_ptr<const ShardSet> source, std::vector<Selector> selectors,
              Placer placer)
      : source_(std::move(source)),
        selectors_(std::move(selectors)),
        placer_(std::move(placer)),
        access_(std::make_shared<store::Access>(source_->home())) {
    // A caption or a label is a small part of a large sample, which is then read by its headers.
    if (std::ranges::none_of(selectors_, &Selector::media)) {
      most_whole_bytes_ = uint64_t{1} << 20;
      buffering_.block_bytes = uint64_t{32} << 10;
    }
  }

  [[nodiscard]] std::vector<Cell> read(uint64_t sample) override {
    return read_neighbours(sample, 1).front()();
  }

  [[nodiscard]] std::vector<Delivery> read_neighbours(uint64_t first, uint64_t count) override {
    std::vector<HeldSample> samples(count);
    for (uint64_t number = 0; number < count; ++number) {
      auto& [place, owner, bytes] = samples[number];
      place = placer_(*access_, first + number);
      if (auto kept = access_->recall(source_->object(place.shard), place.offset, place.size)) {
        owner = std::make_shared<const Buffer>(std::move(*kept));
        bytes = owner->bytes();
      }
    }
    // Each request is made when its first sample is asked for, so one that fails takes no others.
    std::vector<Delivery> deliveries;
    const auto shared = std::make_shared<std::vector<HeldSample>>(std::move(samples));
    const auto fault = std::make_shared<std::pair<size_t, std::exception_ptr>>();
    deliveries.reserve(count);
    for (size_t number = 0; number < count; ++number) {
      deliveries.emplace_back([this, shared, fault, number] {
        if (number < fault->first) std::rethrow_exception(fault->second);
        const std::span<HeldSample> together = joined_from(std::span(*shared).subspan(number));
        try {
          if (!together.empty()) fetch(together);
        } catch (const StorageError&) {
          *fault = {number + together.size(), std::current_exception()};
          throw;
        }
        return cells(std::exchange((*shared)[number], {}));
      });
    }
    return deliveries;
  }

  [[nodiscard]] Distance distance() const override {
    Distance result = source_->distance();
    result.neighbours =
        std::clamp<uint64_t>(kMergedBytes / result.sample_bytes, 1, kMostMergedSamples);
    return result;
  }

  void cancel() override { access_->cancel(); }

 private:
  // The first samples, as far as they are still to be fetched and lie together.
  [[nodiscard]] std::span<HeldSample> joined_from(std::span<HeldSample> samples) const {
    size_t count = 0;
    for (; count < samples.size(); ++count) {
      const Placement& place = samples[count].place;
      if (samples[count].owner || place.size > most_whole_bytes_) break;
      if (count == 0) continue;
      const Placement& last = samples[count - 1].place;
      if (place.shard != last.shard || place.offset - (last.offset + last.size) > kMostGapBytes ||
          place.offset - samples[0].place.offset > 2 * kMergedBytes) {
        break;
      }
    }
    return samples.first(count);
  }

  void fetch(std::span<HeldSample> samples) const {
    const store::Stamped& shard = source_->object(samples[0].place.shard);
    const uint64_t start = samples[0].place.offset;
    const uint64_t end = samples.back().place.offset + samples.back().place.size;
    const auto all =
        std::make_shared<const Buffer>(access_->fetch(shard, start, end - start, access_->check()));
    for (auto& [place, owner, bytes] : samples) {
      owner = all;
      bytes = all->bytes().subspan(place.offset - start, place.size);
      access_->keep(shard, place.offset, place.size, bytes);
    }
  }

  [[nodiscard]] std::vector<Cell> cells(const HeldSample& held) const {
    const Placement& place = held.place;
    const store::Stamped& shard = source_->object(place.shard);
    const std::string& name = source_->name(place.shard);
    std::shared_ptr<const io::Object> object;
    const auto read_at = [&](uint64_t offset, std::span<uint8_t> into) {
      if (offset >= place.offset && offset - place.offset + into.size() <= held.bytes.size()) {
        std::copy_n(held.bytes.data() + (offset - place.offset), into.size(), into.data());
        return into.size();
      }
      if (!object) object = access_->open(shard, buffering_);
      return object->read_at(offset, into);
    };
    io::Window window(read_at, place.offset + place.size);
    ShardSample sample;
    try {
      sample = sample_between(window, name, place.offset, place.offset + place.size);
    } catch (const BadData& error) {
      throw BadData(error.what() +
                    std::string(". If it was packed again, run `feedline index` too"));
    }
    if (key_check(sample.key) != place.key_check) {
      throw StorageError(name +
                         ": Its index is of other content. Run `feedline index` on the shards "
                         "again, and upload what that writes");
    }
    const auto content = [&](const SampleMember& member, const Selector& selector,
                             std::string origin) {
      const ShardLink part = content_of_member(member, place.links, origin);
      if (!held.owner && selector.column().video) {
        const auto open = [access = access_, shard, part](const std::string& shown) {
          return io::part_of(access->open(shard), part.data, part.size, shown);
        };
        return Cell{Cell::Type::kUnread, {}, std::move(origin), {}, open};
      }
      check_media_size(origin, part.size);
      Buffer bytes = window.copy(part.data, part.size);
      if (bytes.size() < part.size) io::fail_as_changed(name);
      return Cell{Cell::Type::kBytes, std::move(bytes), std::move(origin), {}};
    };
    return cells_of_sample(sample, name, selectors_, content);
  }

  std::shared_ptr<const ShardSet> source_;
  std::vector<Selector> selectors_;
  Placer placer_;
  std::shared_ptr<store::Access> access_;
  uint64_t most_whole_bytes_ = kMostWholeRemoteVideoBytes;
  store::Buffering buffering_;
};

}  // namespace

uint32_t key_check(std::string_view key) {
  return static_cast<uint32_t>(digest(bytes_of(key)));
}

std::unique_ptr<Reader> make_range_reader(std::shared_ptr<const ShardSet> source,
                                          std::vector<Selector> selectors, Placer placer) {
  return std::make_unique<RangeReader>(std::move(source), std::move(selectors), std::move(placer));
}

}  // namespace feedline::dataset
