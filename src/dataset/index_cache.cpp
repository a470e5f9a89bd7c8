#include "dataset/index_cache.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/utsname.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/descriptor.h"
#include "base/digest.h"
#include "base/text.h"

namespace feedline::dataset {
namespace {

struct CacheRoot {
  // An entry's text is a path, and its offset is the digest of that path's version.
  Extent watched;
  Extent source;
};

uint64_t version_digest(const io::Version& version) {
  return digest(bytes_of_values<io::Version>({&version, 1}));
}

// The kernel releases it when its holder dies. Where files cannot be locked, it is not held.
class BuildLock {
 public:
  BuildLock(const std::string& path, Crew& crew) {
    try {
      file_ = std::make_unique<Descriptor>(path, O_RDWR | O_CREAT);
    } catch (const StorageError&) {
      return;
    }
    while (::flock(file_->number(), LOCK_EX | LOCK_NB) != 0) {
      if (errno != EWOULDBLOCK && errno != EINTR) {
        file_.reset();
        return;
      }
      crew.check();
      ::usleep(10'000);
    }
  }
  BuildLock(const BuildLock&) = delete;
  BuildLock& operator=(const BuildLock&) = delete;
  // Closing is not enough, since a child that was forked meanwhile shares the lock.
  ~BuildLock() {
    if (held()) ::flock(file_->number(), LOCK_UN);
  }

  [[nodiscard]] bool held() const { return file_ != nullptr; }

 private:
  std::unique_ptr<Descriptor> file_;
};

// On a network file system, a mapping faults once another machine has replaced its file. So each
// machine has its own indexes there.
std::string machine_suffix(const std::string& cache) {
  // NFS, Lustre, GPFS, Ceph, BeeGFS, WekaFS, CIFS, SMB2, AFS and FUSE.
  constexpr std::array<uint32_t, 10> kNetworkTypes = {
      0x6969,     0x0bd00bd0, 0x47504653, 0x00c36400, 0x19830326,
      0x18031977, 0xff534d42, 0xfe534d42, 0x5346414f, 0x65735546};
  struct statfs status{};
  utsname machine{};
  if (::statfs(cache.c_str(), &status) != 0 || ::uname(&machine) != 0 ||
      std::ranges::count(kNetworkTypes, static_cast<uint32_t>(status.f_type)) == 0) {
    return "";
  }
  return std::string("-") + machine.nodename;
}

bool is_fresh(const Index& index, Crew& crew) {
  constexpr uint64_t kPathsPerTask = 64;
  const Entries watched(index, index.value<CacheRoot>(index.root()).watched);
  std::atomic<bool> fresh = true;
  crew.run(divide_up(watched.size(), kPathsPerTask), [&](size_t task) {
    const uint64_t end = std::min(watched.size(), (task + 1) * kPathsPerTask);
    for (uint64_t number = task * kPathsPerTask; number < end && fresh; ++number) {
      crew.check();
      const Entry entry = watched[number];
      const auto version = io::version_of(std::string(entry.text));
      if (!version || version_digest(*version) != entry.offset) fresh = false;
    }
  });
  return fresh;
}

}  // namespace

io::Version IndexBuild::watch(const std::string& path) {
  const auto version = io::version_of(path);
  if (!version) fail_at(path, errno);
  io::settle(*version);
  const std::scoped_lock lock(mutex_);
  watched_.add({.offset = version_digest(*version), .text = path});
  return *version;
}

CachedIndex cached_index(const std::string& cache, const std::string& kind,
                         const std::vector<std::string>& key, Crew& crew,
                         const std::function<Extent(IndexBuild&)>& build, Reuse reuse) {
  // Releases with different formats share a cache without replacing each other's files.
  uint64_t name = kIndexFormat;
  uint64_t check = ~kIndexFormat;
  for (const std::string& word : key) {
    name = digest(bytes_of(word), name);
    check = digest(bytes_of(word), check);
  }
  const std::string stem = cache + "/" + kind + "-" + hexadecimal(name) + machine_suffix(cache);
  const std::string path = stem + ".index";
  const auto state = [&] { return version_digest(io::version_of(path).value_or(io::Version{})); };
  const uint64_t state_before = state();
  const auto reopen = [&]() -> std::shared_ptr<const Index> {
    if (reuse == Reuse::kOnlyIfJustBuilt && state() == state_before) return nullptr;
    auto index = Index::open(path, check, crew);
    return index && is_fresh(*index, crew) ? index : nullptr;
  };

  std::shared_ptr<const Index> index = reopen();
  if (!index) {
    const BuildLock lock(stem + ".lock", crew);
    index = reopen();
    if (!index) {
      IndexWriter out(stem + (lock.held() ? "" : "-" + std::to_string(::gettid())) + ".part");
      IndexBuild work(out, crew);
      const Extent source = build(work);
      const Extent root = out.append_value(CacheRoot{work.finish_watched(), source});
      index = out.commit(path, check, root, crew);
    }
  }
  return {index, index->value<CacheRoot>(index->root()).source};
}

}  // namespace feedline::dataset
