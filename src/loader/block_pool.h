#pragma once

#include <sys/types.h>

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

namespace feedline::loader {

// One anonymous mapping. Whoever pins it holds on to it, so it is never unmapped while pinned.
class Block {
 public:
  explicit Block(size_t size);
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block();

  [[nodiscard]] uint8_t* data() const { return data_; }
  [[nodiscard]] size_t size() const { return size_; }

  // Before it is pinned. Its pool then keeps it for good, and a forked child does not get it: were
  // the pages shared, the parent's next write could move it off those that the device reads.
  void dedicate();
  [[nodiscard]] bool dedicated() const { return dedicated_by_ != 0; }

 private:
  uint8_t* data_;
  size_t size_;
  std::atomic<pid_t> dedicated_by_ = 0;
};

// Memory for batches, in blocks that are used again for the same size. A block comes back when its
// last owner lets go, which may be a tensor that outlives the loader. Thread-safe, and blocks may
// be dropped after a fork.
class BlockPool : public std::enable_shared_from_this<BlockPool> {
 public:
  BlockPool();

  // For an output that takes one block for each batch.
  std::shared_ptr<uint8_t> take_whole(size_t bytes);
  std::shared_ptr<uint8_t> take(size_t bytes);
  // Null unless `address` lies in one of the pool's blocks.
  [[nodiscard]] std::shared_ptr<Block> block_at(uintptr_t address);

 private:
  void give_back(std::shared_ptr<Block> block);

  pid_t owner_;
  std::mutex mutex_;
  std::condition_variable returned_;
  std::vector<std::shared_ptr<Block>> idle_;
  // By their first address.
  std::map<uintptr_t, std::weak_ptr<Block>> all_;
  size_t taken_ = 0;
  // False after a wait in vain, until a block comes back: the trainer may be keeping them all.
  bool hopeful_ = true;
};

}  // namespace feedline::loader
