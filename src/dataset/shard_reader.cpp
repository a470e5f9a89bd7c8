#include "dataset/shard_reader.h"

#include <algorithm>

#include "dataset/shard_sample.h"
#include "dataset/video_cells.h"
#include "io/gzip_cursors.h"
#include "io/open_objects.h"
#include "io/views.h"

namespace feedline::dataset {
namespace {

// A sample up to this size comes in one read: if most of it is wanted, and if not.
constexpr uint64_t kWantedWholeBytes = uint64_t{32} << 20;
constexpr uint64_t kUnwantedWholeBytes = uint64_t{64} << 10;

// A plain shard, whose members are read long after their headers were.
class UnchangedShard final : public io::Object {
 public:
  UnchangedShard(std::shared_ptr<const Object> file, const io::Version& version)
      : file_(std::move(file)), version_(version) {}

  [[nodiscard]] const std::string& name() const override { return file_->name(); }
  [[nodiscard]] uint64_t size() const override { return file_->size(); }
  [[nodiscard]] size_t read_at(uint64_t offset, std::span<uint8_t> into) const override {
    const size_t done = file_->read_at(offset, into);
    file_->expect(version_);
    return done;
  }
  void expect(const io::Version& version) const override { file_->expect(version); }
  [[nodiscard]] std::string identity() const override { return file_->identity(); }

 private:
  std::shared_ptr<const Object> file_;
  io::Version version_;
};

class ShardReader final : public Reader {
 public:
  ShardReader(std::shared_ptr<const WebDataset> source, std::vector<Selector> selectors,
              uint64_t places)
      : source_(std::move(source)),
        selectors_(std::move(selectors)),
        access_(std::make_shared<store::Access>(source_->home())),
        files_(std::make_shared<io::OpenObjects>(places + 64, opener(source_, access_, places))),
        cursors_(places, std::clamp(16 * source_->mean_sample_bytes(), uint64_t{64} << 10,
                                    uint64_t{16} << 20)) {
    const Entries extensions(source_->index(), source_->root().extensions);
    uint64_t unwanted_bytes = 0;
    for (uint64_t number = 0; number < extensions.size(); ++number) {
      const Entry use = extensions[number];
      if (std::ranges::none_of(selectors_, [&](auto& each) { return !!each.rank(use.text); })) {
        unwanted_bytes += use.offset;
      }
    }
    mostly_wanted_ = unwanted_bytes <= source_->root().bytes / 2;
    wants_video_ = std::ranges::any_of(selectors_, [](auto& each) { return each.column().video; });
  }

  [[nodiscard]] std::vector<Cell> read(uint64_t sample) override {
    const Entry entry = source_->entry(sample);
    const Shard& shard = source_->shard(entry.tag);
    const uint64_t size = entry.size * kTarBlockBytes;
    // A compressed shard cannot be read by position.
    const bool in_parts = wants_video_ && shard.is_gzip == 0 && size > kMostWholeVideoBytes;
    std::shared_ptr<const io::Object> file;
    io::Window window(
        [&](uint64_t offset, std::span<uint8_t> into) {
          return fetch(*file, entry.tag, offset, into);
        },
        entry.offset + size);

    const std::string& name = source_->name(entry.tag);
    ShardSample found{std::string(entry.text), {}};
    if (!std::ranges::all_of(selectors_, &Selector::is_key)) {
      file = files_->open(entry.tag);
      const bool whole = (mostly_wanted_ && !in_parts) || shard.is_gzip != 0;
      if (size <= (whole ? kWantedWholeBytes : kUnwantedWholeBytes))
        window.view(entry.offset, size);
      found = sample_between(window, name, entry.offset, entry.offset + size);
      if (found.key != entry.text) io::fail_as_changed(name);
    }
    const auto content = [&](const SampleMember& member, const Selector& selector,
                             std::string origin) {
      const ShardLink place = content_of_member(member, source_->links(entry.tag), origin);
      if (in_parts && selector.column().video)
        return unread_member(std::move(origin), place, entry.tag);
      check_media_size(origin, place.size);
      return Cell{Cell::Type::kBytes, window.copy(place.data, place.size), std::move(origin), {}};
    };
    return cells_of_sample(found, name, selectors_, content);
  }

  [[nodiscard]] Distance distance() const override { return source_->distance(); }

  void cancel() override {
    cursors_.cancel();
    access_->cancel();
  }

 private:
  // Each place in a remote gzip file keeps a block or two.
  static io::OpenObjects::Opener opener(std::shared_ptr<const WebDataset> source,
                                        std::shared_ptr<const store::Access> access,
                                        uint64_t places) {
    const store::Buffering buffering{uint64_t{256} << 10, 4 + (2 * places / source->shard_count()),
                                     places == 1 ? size_t{32} : 0};
    return [source = std::move(source), access = std::move(access), buffering](uint32_t number) {
      return access->open(source->object(number), buffering);
    };
  }

  // The file is checked after it is read, so that no change can slip between the two.
  size_t fetch(const io::Object& file, uint32_t number, uint64_t offset, std::span<uint8_t> into) {
    const Shard& shard = source_->shard(number);
    size_t done = 0;
    try {
      done = shard.is_gzip != 0
                 ? cursors_.read_at(file, number, checkpoint_before(shard, offset), offset, into)
                 : file.read_at(offset, into);
    } catch (const BadData&) {
      file.expect(shard.version);
      throw;
    }
    file.expect(shard.version);
    if (done < into.size()) io::fail_as_changed(file.name());
    return done;
  }

  [[nodiscard]] std::optional<io::Checkpoint> checkpoint_before(const Shard& shard,
                                                                uint64_t offset) const {
    const auto all = source_->index().array<ShardCheckpoint>(shard.checkpoints);
    const auto after = std::ranges::upper_bound(all, offset, {}, &ShardCheckpoint::inflated_offset);
    if (after == all.begin()) return std::nullopt;
    const ShardCheckpoint& last = after[-1];
    return io::Checkpoint{last.inflated_offset, last.stored_offset, last.bits,
                          source_->index().bytes(last.history)};
  }

  [[nodiscard]] Cell unread_member(std::string origin, ShardLink content, uint32_t number) const {
    const auto open = [source = source_, files = files_, content, number](const std::string& name) {
      auto shard =
          std::make_shared<UnchangedShard>(files->open(number), source->shard(number).version);
      return io::part_of(std::move(shard), content.data, content.size, name);
    };
    return {Cell::Type::kUnread, {}, std::move(origin), {}, open};
  }

  std::shared_ptr<const WebDataset> source_;
  std::vector<Selector> selectors_;
  bool mostly_wanted_ = true;
  bool wants_video_ = false;
  std::shared_ptr<store::Access> access_;
  // Unread cells share it.
  std::shared_ptr<io::OpenObjects> files_;
  io::GzipCursors cursors_;
};

}  // namespace

std::unique_ptr<Reader> make_shard_reader(std::shared_ptr<const WebDataset> source,
                                          std::vector<Selector> selectors, uint64_t places) {
  return std::make_unique<ShardReader>(std::move(source), std::move(selectors), places);
}

}  // namespace feedline::dataset
