#include "dataset/shard_scan.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "base/digest.h"
#include "base/text.h"
#include "dataset/columns.h"
#include "io/inflater.h"

namespace feedline::dataset {
namespace {

// A shard whose samples are scattered shows it early, and memory must not grow with its size.
constexpr size_t kMostKeysRemembered = size_t{1} << 15;
// This much of each member's content enters the digest. It is read with the header anyway.
constexpr size_t kDigestedBytes = 512;

// A shard's tar, to be read once from start to end.
class ShardStream {
 public:
  ShardStream(const io::Object& file, io::Inflater* inflater, Crew& crew)
      : window_([&file, inflater, &crew](uint64_t offset, std::span<uint8_t> into) {
          crew.check();
          if (inflater == nullptr) return file.read_at(offset, into);
          inflater->skip_to(file, offset, [&crew] { crew.check(); });
          return inflater->read(file, into);
        }),
        walker_(window_, file.name()) {}

  TarWalker& walker() { return walker_; }
  Bytes head_of(const TarMember& member) {
    return window_.view(member.data, std::min<uint64_t>(member.size, kDigestedBytes));
  }

 private:
  io::Window window_;
  TarWalker walker_;
};

// Gathers neighbouring members with one key into samples.
class SampleGrouper {
 public:
  SampleGrouper(const std::string& path, uint32_t number, IndexWriter& out)
      : path_(&path), number_(number), entries_(out) {}

  void add(const TarMember& member, const MemberName& name, Bytes head) {
    if (name.key != key_) {
      close_sample();
      key_ = name.key;
      start_ = member.start;
      digest_ = digest(bytes_of(key_), digest_);
    }
    end_ = member.end;
    const std::string extension = lower_case(name.extension);
    const auto use = std::ranges::find(extensions_, extension, &ExtensionUse::name);
    held_ |= uint64_t{1} << ((use - extensions_.begin()) % 64);
    if (use != extensions_.end()) {
      use->bytes += member.size;
    } else if (extensions_.size() < kMostColumns) {
      extensions_.push_back({extension, member.size});
    }
    digest_ = digest(head, digest(bytes_of(extension), digest_ + member.size));
    if (!member.link_target.empty()) digest_ = digest(bytes_of(member.link_target), digest_);
  }

  void finish(ScannedShard& scanned) {
    close_sample();
    scanned.samples = entries_.finish();
    scanned.extensions = std::move(extensions_);
    scanned.digest = digest_;
  }

 private:
  void close_sample() {
    if (held_ == 0) return;
    // A key may come again for another whole sample. With other members, it is one sample in
    // pieces.
    const uint64_t key = digest(bytes_of(key_));
    if (const auto before = seen_.find(key);
        before != seen_.end() && (before->second & held_) == 0) {
      throw BadData(*path_ + ": the members of the sample " + in_quotes(key_) +
                    " are not next to each other, and more of them start at byte " +
                    std::to_string(start_) + ". Pack the shard again with `tar --sort=name`");
    }
    if (seen_.size() < kMostKeysRemembered) seen_.emplace(key, held_);
    const uint64_t blocks = (end_ - start_) / kTarBlockBytes;
    if (blocks > UINT32_MAX) {
      throw BadData(*path_ + ": the sample " + in_quotes(key_) + " at byte " +
                    std::to_string(start_) + " claims more than 2 TiB. Fetch the shard again");
    }
    entries_.add({start_, static_cast<uint32_t>(blocks), number_, key_});
    held_ = 0;
  }

  const std::string* path_;
  uint32_t number_;
  EntryWriter entries_;
  std::vector<ExtensionUse> extensions_;
  uint64_t digest_ = 0;
  std::string key_;
  uint64_t start_ = 0;
  uint64_t end_ = 0;
  // A bit for each extension of the open sample, and the same by key for earlier ones.
  uint64_t held_ = 0;
  std::unordered_map<uint64_t, uint64_t> seen_;
};

using LinkTargets = std::map<std::string, std::optional<ShardLink>>;

// A second pass, so that only the names which links refer to are ever in memory.
std::vector<ShardLink> resolve_links(ShardStream& stream, LinkTargets targets) {
  std::vector<ShardLink> links;
  while (const TarMember* member = stream.walker().next()) {
    std::optional<ShardLink> content;
    if (member->kind == TarMember::Kind::kFile) content = {0, member->data, member->size};
    if (member->kind == TarMember::Kind::kHardLink) {
      content = targets[member->link_target];
      if (content) links.push_back({member->data, content->data, content->size});
    }
    if (const auto found = targets.find(member->name); found != targets.end())
      found->second = content;
  }
  return links;
}

}  // namespace

ScannedShard scan_shard(const io::Object& file, uint32_t number, uint64_t checkpoint_span_bytes,
                        IndexBuild& build) {
  ScannedShard scanned;
  const bool is_gzip = io::is_gzip(file);
  scanned.shard.is_gzip = is_gzip ? 1 : 0;

  std::vector<ShardCheckpoint> checkpoints;
  auto inflater = is_gzip ? std::make_unique<io::Inflater>() : nullptr;
  if (inflater) {
    inflater->report(checkpoint_span_bytes, [&](const io::Checkpoint& each) {
      checkpoints.push_back(
          {each.inflated_offset, each.stored_offset, each.bits, build.out().append(each.history)});
    });
  }
  ShardStream stream(file, inflater.get(), build.crew());
  SampleGrouper grouper(file.name(), number, build.out());
  LinkTargets targets;
  while (const TarMember* member = stream.walker().next()) {
    if (member->kind == TarMember::Kind::kSymbolicLink) ++scanned.symbolic_links;
    if (member->kind == TarMember::Kind::kHardLink) targets.try_emplace(member->link_target);
    if (const auto name = sample_part(*member))
      grouper.add(*member, *name, stream.head_of(*member));
  }
  grouper.finish(scanned);
  scanned.bytes = stream.walker().offset();
  scanned.shard.checkpoints = build.out().append_array<ShardCheckpoint>(checkpoints);

  if (!targets.empty()) {
    if (inflater) *inflater = io::Inflater();
    ShardStream again(file, inflater.get(), build.crew());
    scanned.shard.links =
        build.out().append_array<ShardLink>(resolve_links(again, std::move(targets)));
  }
  return scanned;
}

}  // namespace feedline::dataset
