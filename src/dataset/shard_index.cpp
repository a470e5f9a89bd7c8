#include "dataset/shard_index.h"

#include <algorithm>

#include "base/digest.h"
#include "dataset/columns.h"
#include "dataset/shard_scan.h"

namespace feedline::dataset {
namespace {

// A checkpoint takes up to 32 KiB, so a large data set gets them further apart.
uint64_t checkpoint_span_for(const std::vector<store::Stamped>& shards, Crew& crew) {
  constexpr uint64_t kWantedCheckpoints = 4096;
  std::atomic<uint64_t> stored_bytes = 0;
  crew.run(shards.size(), [&](size_t number) {
    const auto& [location, stamp] = shards[number];
    stored_bytes += store::is_remote(location)
                        ? stamp.size
                        : io::version_of(location).value_or(io::Version{}).size;
  });
  return std::clamp(stored_bytes / kWantedCheckpoints, uint64_t{1} << 20, uint64_t{256} << 20);
}

[[noreturn]] void fail_without_samples(const std::vector<store::Stamped>& shards, bool has_links) {
  const std::string subject = store::shown(shards[0].location) +
                              (shards.size() == 1 ? " holds" : " and the other shards hold") +
                              " no sample. ";
  throw BadData(subject + (has_links ? "Symbolic links have no content: pack again with `tar -h`"
                                     : "A sample is a run of files such as 0001.jpg and 0001.txt"));
}

}  // namespace

std::optional<MemberName> sample_part(const TarMember& member) {
  if (member.kind != TarMember::Kind::kFile && member.kind != TarMember::Kind::kHardLink) {
    return std::nullopt;
  }
  const std::string_view name = member.name;
  const size_t base = name.rfind('/') + 1;
  const size_t dot = name.find('.', base);
  if (dot == std::string_view::npos || dot == base) return std::nullopt;
  // The webdataset library keeps such names for facts about the shard.
  const std::string_view top = name.substr(0, name.find('/'));
  if (top.size() >= 4 && top.starts_with("__") && top.ends_with("__")) return std::nullopt;
  if (top == "__MACOSX" || name.find("/__MACOSX/") != std::string_view::npos) return std::nullopt;
  return MemberName{name.substr(0, dot), name.substr(dot + 1)};
}

ShardsRoot index_shards(const std::vector<store::Stamped>& objects, const store::Access& access,
                        IndexBuild& build) {
  constexpr size_t kRemoteThreads = 16;
  ShardsRoot root;
  root.checkpoint_span_bytes = checkpoint_span_for(objects, build.crew());
  std::vector<ScannedShard> scanned(objects.size());
  const auto scan = [&](size_t number) {
    const auto& [location, stamp] = objects[number];
    const io::Version version =
        store::is_remote(location) ? store::version_of(stamp) : build.watch(location);
    const auto file = access.open(objects[number]);
    scanned[number] =
        scan_shard(*file, static_cast<uint32_t>(number), root.checkpoint_span_bytes, build);
    file->expect(version);
    scanned[number].shard.version = version;
  };
  build.crew().run(objects.size(), scan,
                   store::is_remote(objects[0].location) ? kRemoteThreads : 0);

  std::vector<Shard> shards;
  std::vector<TablePart> parts;
  std::vector<ExtensionUse> extensions;
  bool has_links = false;
  for (ScannedShard& each : scanned) {
    build.crew().check();
    shards.push_back(each.shard);
    parts.push_back(std::move(each.samples));
    root.bytes += each.bytes;
    root.gzip_bytes += each.shard.is_gzip * each.bytes;
    root.digest = digest(bytes_of_value(each.digest), root.digest);
    has_links = has_links || each.symbolic_links > 0;
    for (const ExtensionUse& use : each.extensions) {
      const auto known = std::ranges::find(extensions, use.name, &ExtensionUse::name);
      if (known != extensions.end()) {
        known->bytes += use.bytes;
      } else if (extensions.size() < kMostColumns) {
        extensions.push_back(use);
      }
    }
  }
  if (extensions.empty()) fail_without_samples(objects, has_links);

  EntryWriter extension_entries(build.out());
  for (const auto& [name, bytes] : extensions)
    extension_entries.add({.offset = bytes, .text = name});
  root.extensions = extension_entries.finish_table();
  root.samples = write_table(build.out(), parts);
  root.shards = build.out().append_array<Shard>(shards);
  return root;
}

}  // namespace feedline::dataset
