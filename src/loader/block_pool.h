#pragma once

#include <sys/types.h>

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

namespace feedline::loader {

// Memory for whole batches, all of one size. A block comes back when its last owner lets go, which
// may be a tensor that outlives the loader. Thread-safe, and blocks may be dropped after a fork.
class BlockPool : public std::enable_shared_from_this<BlockPool> {
 public:
  explicit BlockPool(size_t block_bytes);
  BlockPool(const BlockPool&) = delete;
  BlockPool& operator=(const BlockPool&) = delete;
  ~BlockPool();

  std::shared_ptr<uint8_t> take();

 private:
  bool keep(uint8_t* block);

  size_t block_bytes_;
  pid_t owner_;
  std::mutex mutex_;
  std::condition_variable returned_;
  std::vector<uint8_t*> idle_;
  size_t taken_ = 0;
  // False after a wait in vain, until a block comes back: the trainer may be keeping them all.
  bool hopeful_ = true;
};

}  // namespace feedline::loader
