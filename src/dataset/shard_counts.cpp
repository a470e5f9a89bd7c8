#include "dataset/shard_counts.h"

#include <fcntl.h>
#include <unistd.h>

#include <tuple>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/random.h"

namespace feedline::dataset {
namespace {

// The file is an array of these, by shard, with holes.
struct NotedCount {
  uint64_t samples = 0;
  uint64_t check = 0;
};

}  // namespace

std::optional<uint64_t> ShardCounts::of(uint32_t shard) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = known_.find(shard); found != known_.end()) return found->second;
  NotedCount noted;
  try {
    const Descriptor file(path_, O_RDONLY);
    std::ignore =
        ::pread(file.number(), &noted, sizeof noted, static_cast<off_t>(shard * sizeof noted));
  } catch (const StorageError&) {
    return std::nullopt;
  }
  if (noted.check != derive(noted.samples, shard)) return std::nullopt;
  return known_[shard] = noted.samples;
}

void ShardCounts::note(uint32_t shard, uint64_t samples) {
  const std::scoped_lock lock(mutex_);
  known_[shard] = samples;
  const NotedCount noted{samples, derive(samples, shard)};
  try {
    const Descriptor file(path_, O_WRONLY | O_CREAT);
    std::ignore =
        ::pwrite(file.number(), &noted, sizeof noted, static_cast<off_t>(shard * sizeof noted));
  } catch (const StorageError&) {
    return;
  }
}

}  // namespace feedline::dataset
