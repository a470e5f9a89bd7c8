#include "loader/block_pool.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <new>
#include <ranges>
#include <utility>

namespace feedline::loader {
namespace {

// Of one size. Enough for a trainer that lets go of an accumulation window at once.
constexpr ptrdiff_t kMostIdleBlocks = 8;
// A trainer lets go of its last batch just after it has taken the next, which is also when a new
// one is begun. Waiting for that moment saves a block: one is the trainer's, and two are
// prefetched.
constexpr size_t kUsualBlocks = 3;
constexpr size_t kLeastBytesToWaitFor = size_t{4} << 20;
constexpr std::chrono::milliseconds kReturnTime{5};

uintptr_t address_of(const Block& block) {
  return reinterpret_cast<uintptr_t>(block.data());
}

}  // namespace

Block::Block(size_t size)
    : data_(static_cast<uint8_t*>(
          ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))),
      size_(size) {
  if (data_ == MAP_FAILED) throw std::bad_alloc();
  ::madvise(data_, size, MADV_HUGEPAGE);
}

Block::~Block() {
  // A child may have mapped something else where the block was.
  if (!dedicated() || dedicated_by_ == ::getpid()) ::munmap(data_, size_);
}

void Block::dedicate() {
  dedicated_by_ = ::getpid();
  ::madvise(data_, size_, MADV_DONTFORK);
}

BlockPool::BlockPool() : owner_(::getpid()) {}

std::shared_ptr<uint8_t> BlockPool::take_whole(size_t bytes) {
  if (std::unique_lock lock(mutex_);
      ++taken_ > kUsualBlocks && hopeful_ && bytes >= kLeastBytesToWaitFor) {
    hopeful_ = returned_.wait_for(lock, kReturnTime, [&] { return !idle_.empty(); });
  }
  return take(bytes);
}

std::shared_ptr<uint8_t> BlockPool::take(size_t bytes) {
  std::shared_ptr<Block> block;
  {
    const std::scoped_lock lock(mutex_);
    const auto latest_first = std::views::reverse(idle_);
    if (const auto found = std::ranges::find(latest_first, bytes, &Block::size);
        found != latest_first.end()) {
      block = std::move(*found);
      idle_.erase(std::next(found).base());
    } else {
      block = std::make_shared<Block>(bytes);
      all_[address_of(*block)] = block;
      idle_.reserve(all_.size());  // A deleter must not throw.
    }
  }
  uint8_t* const data = block->data();
  return {data, [weak = weak_from_this(), owner = owner_, block](uint8_t* /*data*/) mutable {
            // In a forked child, the lock may be held by a thread that does not exist.
            const auto pool = ::getpid() == owner ? weak.lock() : nullptr;
            if (pool != nullptr) pool->give_back(std::move(block));
          }};
}

void BlockPool::give_back(std::shared_ptr<Block> block) {
  const std::scoped_lock lock(mutex_);
  if (!block->dedicated() &&
      std::ranges::count(idle_, block->size(), &Block::size) >= kMostIdleBlocks) {
    all_.erase(address_of(*block));
    return;
  }
  idle_.push_back(std::move(block));
  hopeful_ = true;
  returned_.notify_one();
}

std::shared_ptr<Block> BlockPool::block_at(uintptr_t address) {
  const std::scoped_lock lock(mutex_);
  const auto after = all_.upper_bound(address);
  const std::shared_ptr<Block> block =
      after == all_.begin() ? nullptr : std::prev(after)->second.lock();
  return block && address - address_of(*block) < block->size() ? block : nullptr;
}

}  // namespace feedline::loader
