#include "dataset/sidecar.h"

#include <unistd.h>

#include <array>
#include <bit>
#include <cstring>
#include <future>
#include <list>
#include <map>
#include <mutex>
#include <utility>

#include "base/digest.h"
#include "base/random.h"
#include "base/text.h"
#include "dataset/range_reader.h"
#include "dataset/shard_scan.h"

namespace feedline::dataset {
namespace {

static_assert(std::endian::native == std::endian::little,
              "a sidecar is stored as it lies in memory");

constexpr uint64_t kSidecarFormat = 1;
constexpr std::array kSidecarMagic{'F', 'E', 'E', 'D', 'L', 'I', 'D', 'X'};

// A sidecar is pages of kPageSamples entries, the last one shorter. Each page starts with this, so
// that it can be fetched and checked alone.
struct PageHeader {
  std::array<char, 8> magic = kSidecarMagic;
  uint64_t format = kSidecarFormat;
  // Of the page's entries, seeded by the shard's digest and the page's number.
  uint64_t checksum = 0;
};

struct SidecarEntry {
  uint64_t offset = 0;
  uint32_t blocks = 0;
  uint32_t key_check = 0;
};

constexpr uint64_t kPageSamples = 1024;
constexpr uint64_t kSidecarPageBytes = sizeof(PageHeader) + (kPageSamples * sizeof(SidecarEntry));
// 32 MiB, and at least two for each lane of a rank.
constexpr size_t kMostPagesKept = 2048;

uint64_t page_checksum(Bytes entries, uint64_t shard_digest, uint64_t page) {
  return digest(entries, derive(shard_digest, page));
}

class SidecarShards final : public ShardSet {
 public:
  SidecarShards(ShardList list, const std::vector<uint64_t>& counts, std::vector<uint64_t> digests,
                std::vector<std::string> sidecars, std::vector<std::string> extensions)
      : ShardSet(std::move(list), counts, std::move(extensions)),
        digests_(std::move(digests)),
        sidecars_(std::move(sidecars)) {}

  [[nodiscard]] std::vector<SidecarEntry> fetch_page(const store::Access& access, uint32_t shard,
                                                     uint64_t page) const {
    const uint64_t samples = first_sample(shard + 1) - first_sample(shard);
    std::vector<SidecarEntry> entries(std::min(kPageSamples, samples - (page * kPageSamples)));
    const uint64_t offset = page * kSidecarPageBytes;
    const uint64_t size = sizeof(PageHeader) + (entries.size() * sizeof(SidecarEntry));
    const std::string& location = sidecars_[shard];
    // The cache knows a page by the content that it describes, and keeps it only once it is sound.
    const store::Stamped cached{location, {.tag = digests_[shard] | 1}};
    std::optional<Buffer> kept = access.recall(cached, offset, size);
    const Buffer bytes =
        kept ? std::move(*kept) : access.fetch_up_to({location, {}}, offset, size, access.check());

    PageHeader header;
    if (bytes.size() >= sizeof header) std::memcpy(&header, bytes.data(), sizeof header);
    if (header.magic == kSidecarMagic && header.format != kSidecarFormat) {
      throw StorageError(store::shown(location) + ": It has format " +
                         std::to_string(header.format) + ". Upgrade Feedline");
    }
    if (bytes.size() != size || page_checksum(bytes.bytes().subspan(sizeof header), digests_[shard],
                                              page) != header.checksum) {
      throw StorageError(store::shown(location) +
                         ": It is damaged, or of another shard than the catalogue describes. Run "
                         "`feedline index` on the shards again, and upload what that writes");
    }
    if (!kept) access.keep(cached, offset, size, bytes.bytes());
    std::memcpy(entries.data(), bytes.data() + sizeof header, size - sizeof header);
    return entries;
  }

 private:
  [[nodiscard]] std::unique_ptr<Reader> read_with(std::vector<Selector> selectors,
                                                  uint64_t places) const override;

  std::vector<uint64_t> digests_;
  std::vector<std::string> sidecars_;
};

// The pages that one reader has used last. Of the threads that want one, the first fetches it.
class SidecarPages {
 public:
  explicit SidecarPages(size_t capacity) : capacity_(capacity) {}

  Placement place(const SidecarShards& source, const store::Access& access, uint64_t sample) {
    const uint32_t shard = source.shard_of(sample);
    const uint64_t number = sample - source.first_sample(shard);
    const Name name{shard, number / kPageSamples};
    std::optional<std::promise<std::vector<SidecarEntry>>> promise;
    Page page;
    {
      const std::scoped_lock lock(mutex_);
      if (!by_name_.contains(name)) {
        recent_.emplace_front(name, promise.emplace().get_future());
        by_name_[name] = recent_.begin();
      }
      recent_.splice(recent_.begin(), recent_, by_name_[name]);
      page = recent_.front().second;
      if (recent_.size() > capacity_) forget(recent_.back().first);
    }
    try {
      if (promise) promise->set_value(source.fetch_page(access, shard, name.second));
    } catch (...) {
      if (promise) promise->set_exception(std::current_exception());
      const std::scoped_lock lock(mutex_);
      forget(name);
    }
    const SidecarEntry entry = page.get()[number % kPageSamples];
    if (entry.blocks == 0 || entry.offset >> 60 != 0) io::fail_as_changed(source.name(shard));
    return {shard, entry.offset, entry.blocks * kTarBlockBytes, entry.key_check, {}};
  }

 private:
  using Name = std::pair<uint32_t, uint64_t>;
  using Page = std::shared_future<std::vector<SidecarEntry>>;
  using Recent = std::list<std::pair<Name, Page>>;

  void forget(Name name) {
    if (const auto found = by_name_.extract(name)) recent_.erase(found.mapped());
  }

  size_t capacity_;
  std::mutex mutex_;
  // The latest comes first.
  Recent recent_;
  std::map<Name, Recent::iterator> by_name_;
};

std::unique_ptr<Reader> SidecarShards::read_with(std::vector<Selector> selectors,
                                                 uint64_t places) const {
  const auto pages = std::make_shared<SidecarPages>(std::max<size_t>(kMostPagesKept, 2 * places));
  return make_range_reader(std::static_pointer_cast<const ShardSet>(shared_from_this()),
                           std::move(selectors),
                           [this, pages](const store::Access& access, uint64_t sample) {
                             return pages->place(*this, access, sample);
                           });
}

}  // namespace

ShardSummary summarise_shard(const store::Stamped& shard, const store::Access& access,
                             const std::string& scratch, Crew& crew) {
  IndexWriter out(scratch + ".part");
  IndexBuild build(out, crew);
  const ScannedShard scanned = scan_shard(*access.open(shard), 0, UINT64_MAX, build);
  const Extent table = write_table(out, {&scanned.samples, 1});
  // The tasks of a crew may not run tasks themselves.
  Crew alone;
  const auto index = out.commit(scratch, 0, table, alone);
  ::unlink(scratch.c_str());

  const Entries samples(*index, table);
  ShardSummary summary{samples.size(), scanned.digest, {}, {}};
  for (const ExtensionUse& use : scanned.extensions) summary.extensions.push_back(use.name);
  if (scanned.shard.is_gzip != 0 || scanned.shard.links.size > 0) return summary;
  for (uint64_t page = 0; page == 0 || page * kPageSamples < samples.size(); ++page) {
    std::vector<SidecarEntry> entries;
    for (uint64_t number = page * kPageSamples;
         number < samples.size() && entries.size() < kPageSamples; ++number) {
      const Entry entry = samples[number];
      entries.push_back({entry.offset, entry.size, key_check(entry.text)});
    }
    const Bytes bytes = bytes_of_values<SidecarEntry>(entries);
    const PageHeader header{.checksum = page_checksum(bytes, scanned.digest, page)};
    summary.sidecar.append(text_of(bytes_of_value(header))).append(text_of(bytes));
  }
  return summary;
}

IndexedSource open_with_sidecars(ShardList list, const std::vector<uint64_t>& counts,
                                 const std::vector<uint64_t>& digests,
                                 std::vector<std::string> sidecars,
                                 std::vector<std::string> extensions) {
  if (digests.size() != counts.size() || sidecars.size() != counts.size()) {
    throw std::invalid_argument("each shard needs a digest and a sidecar");
  }
  uint64_t all = 0;
  for (const uint64_t& each : digests) all = digest(bytes_of_value(each), all);
  const auto source = std::make_shared<SidecarShards>(std::move(list), counts, digests,
                                                      std::move(sidecars), std::move(extensions));
  return {source, all, source->columns(), {}, {}};
}

}  // namespace feedline::dataset
