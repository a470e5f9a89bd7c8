#include "loader/block_pool.h"

#include <sys/mman.h>
#include <unistd.h>

#include <chrono>
#include <new>

namespace feedline::loader {
namespace {

// Enough for a trainer that lets go of an accumulation window at once.
constexpr size_t kMostIdleBlocks = 8;
// A trainer lets go of its last batch just after it has taken the next, which is also when a new
// one is begun. Waiting for that moment saves a block: one is the trainer's, and two are
// prefetched.
constexpr size_t kUsualBlocks = 3;
constexpr size_t kLeastBytesToWaitFor = size_t{4} << 20;
constexpr std::chrono::milliseconds kReturnTime{5};

}  // namespace

BlockPool::BlockPool(size_t block_bytes) : block_bytes_(block_bytes), owner_(::getpid()) {
  idle_.reserve(kMostIdleBlocks);
}

BlockPool::~BlockPool() {
  for (uint8_t* block : idle_) ::munmap(block, block_bytes_);
}

std::shared_ptr<uint8_t> BlockPool::take() {
  void* block = nullptr;
  {
    std::unique_lock lock(mutex_);
    if (++taken_ > kUsualBlocks && hopeful_ && block_bytes_ >= kLeastBytesToWaitFor) {
      hopeful_ = returned_.wait_for(lock, kReturnTime, [&] { return !idle_.empty(); });
    }
    if (!idle_.empty()) {
      block = idle_.back();
      idle_.pop_back();
    }
  }
  if (block == nullptr) {
    block =
        ::mmap(nullptr, block_bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED) throw std::bad_alloc();
    ::madvise(block, block_bytes_, MADV_HUGEPAGE);
  }
  return {static_cast<uint8_t*>(block),
          [weak = weak_from_this(), bytes = block_bytes_, owner = owner_](uint8_t* done) {
            // In a forked child, the lock may be held by a thread that does not exist.
            const auto pool = ::getpid() == owner ? weak.lock() : nullptr;
            if (pool == nullptr || !pool->keep(done)) ::munmap(done, bytes);
          }};
}

bool BlockPool::keep(uint8_t* block) {
  const std::scoped_lock lock(mutex_);
  if (idle_.size() == kMostIdleBlocks) return false;
  idle_.push_back(block);
  hopeful_ = true;
  returned_.notify_one();
  return true;
}

}  // namespace feedline::loader
