#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dataset/index_cache.h"
#include "dataset/tar.h"
#include "store/access.h"

namespace feedline::dataset {

// A member's name, cut at the first dot of its last part, as the webdataset library does.
struct MemberName {
  std::string_view key;
  std::string_view extension;
};

// None for a member that belongs to no sample: a folder, a hidden file, or a name with no dot.
std::optional<MemberName> sample_part(const TarMember& member);

struct ShardCheckpoint {
  uint64_t inflated_offset = 0;
  uint64_t stored_offset = 0;
  uint64_t bits = 0;
  Extent history;
};

// Where the content of the hard link whose header ends at `link` lies.
struct ShardLink {
  uint64_t link = 0;
  uint64_t data = 0;
  uint64_t size = 0;
};

struct Shard {
  io::Version version;
  uint64_t is_gzip = 0;
  // Both are sorted arrays.
  Extent checkpoints;
  Extent links;
};

struct ShardsRoot {
  // An entry's text is a key, its tag is the shard, and its offset and its size in blocks cover the
  // members with their headers. Those are parsed again at each read, so that an entry's size does
  // not depend on the number of members.
  Extent samples;
  Extent shards;
  // An entry's text is an extension, and its offset is the size of all members that have it.
  Extent extensions;
  // Of the tars, and of the gzipped ones alone, after inflating.
  uint64_t bytes = 0;
  uint64_t gzip_bytes = 0;
  uint64_t checkpoint_span_bytes = 0;
  uint64_t digest = 0;
};

// The sizes of remote shards must be known.
ShardsRoot index_shards(const std::vector<store::Stamped>& shards, const store::Access& access,
                        IndexBuild& build);

}  // namespace feedline::dataset
