#include "pack/assembly.h"

#include <fcntl.h>

#include <string>
#include <utility>

#include "base/error.h"
#include "pack/dealing.h"
#include "pack/output.h"
#include "pack/tar_header.h"

namespace feedline::pack {

Assembly::Assembly(std::shared_ptr<Spool> spool, uint64_t shards, std::optional<uint64_t> seed)
    : spool_(std::move(spool)), dealt_(deal(spool_->sizes(), shards, seed)) {}

bool Assembly::write(uint64_t shard, const std::filesystem::path& path) const {
  const Descriptor file(path, O_WRONLY | O_CREAT | O_TRUNC);
  Output output(file, 0);
  for (const uint64_t sample : dealt_.at(shard)) {
    if (stopped_) return false;
    if (!spool_->read(spool_->place(sample), [&](Bytes piece) { output.put(piece); }))
      throw BadData("its copy of sample " + std::to_string(sample) + " is damaged");
  }
  output.put_zeros(2 * kBlockBytes);
  output.finish();
  sync(file);
  return true;
}

void Assembly::release(uint64_t shard) const {
  for (const uint64_t sample : dealt_.at(shard)) spool_->release(spool_->place(sample));
}

}  // namespace feedline::pack
