#include "base/buffer.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>
#include <map>
#include <mutex>
#include <new>
#include <utility>

#include "base/geometry.h"

namespace feedline {
namespace {

constexpr size_t kSmallestBytes = 1024;
#ifdef FEEDLINE_SANITIZE
// A sanitizer must see each buffer's true end and lifetime.
constexpr bool kPooling = false;
#else
constexpr bool kPooling = true;
#endif
constexpr size_t kLargestKeptBytes = size_t{64} << 20;
constexpr size_t kMostKeptBytes = size_t{256} << 20;
constexpr size_t kFreelyKeptBytes = size_t{8} << 20;

struct Block {
  uint8_t* data = nullptr;
  size_t capacity = 0;
};

class Pool {
 public:
  // Never destroyed: tensors may outlive static destructors.
  static Pool& instance() {
    static Pool* const pool = [] {
      pthread_atfork([] { instance().mutex_.lock(); }, [] { instance().mutex_.unlock(); },
                     [] { instance().mutex_.unlock(); });
      return new Pool;
    }();
    return *pool;
  }

  // The smallest idle block of `least` to `most` bytes, or else a new one of `least`.
  Block take(size_t least, size_t most) {
    Block outgrown;
    {
      const std::scoped_lock lock(mutex_);
      for (auto each = idle_.lower_bound(least); each != idle_.end() && each->first <= most;
           ++each) {
        if (each->second != nullptr) return pop(*each);
      }
      idle_.try_emplace(least);
      // The new block replaces one that proved too small, so the pool holds about what the largest
      // sample needs, and not that much again for every size on the way.
      if (kept_bytes_ > kFreelyKeptBytes) outgrown = pop_largest_below(least);
    }
    release(outgrown);
    allocations_.fetch_add(1, std::memory_order_relaxed);
    return {static_cast<uint8_t*>(::operator new(least, std::align_val_t{Buffer::kAlignment})),
            least};
  }

  // A full pool lets its largest block go.
  void give_back(Block block) {
    if (kPooling && block.capacity <= kLargestKeptBytes) {
      const std::scoped_lock lock(mutex_);
      uint8_t*& head = idle_.find(block.capacity)->second;
      std::memcpy(block.data, static_cast<const void*>(&head), sizeof head);
      head = block.data;
      kept_bytes_ += block.capacity;
      block = kept_bytes_ > kMostKeptBytes ? pop_largest_below(SIZE_MAX) : Block{};
    }
    release(block);
  }

  [[nodiscard]] uint64_t allocations() const { return allocations_.load(); }

 private:
  static void release(Block block) {
    ::operator delete(block.data, std::align_val_t{Buffer::kAlignment});
  }

  Block pop(std::pair<const size_t, uint8_t*>& stack) {
    const Block block{stack.second, stack.first};
    std::memcpy(static_cast<void*>(&stack.second), block.data, sizeof stack.second);
    kept_bytes_ -= block.capacity;
    return block;
  }

  Block pop_largest_below(size_t capacity) {
    for (auto each = idle_.lower_bound(capacity); each != idle_.begin();) {
      if ((--each)->second != nullptr) return pop(*each);
    }
    return {};
  }

  std::mutex mutex_;
  // By capacity, a stack that is linked through the idle buffers' first bytes.
  std::map<size_t, uint8_t*> idle_;
  size_t kept_bytes_ = 0;
  std::atomic<uint64_t> allocations_ = 0;
};

// Four sizes to each doubling.
size_t capacity_for(size_t size) {
  if (!kPooling) return size + Buffer::kSlackBytes;
  const size_t needed = std::max(size + Buffer::kSlackBytes, kSmallestBytes);
  return round_up(needed, std::bit_floor(needed) / 4);
}

}  // namespace

Buffer::Buffer(size_t size, size_t most_capacity) : size_(size) {
  const Block block = Pool::instance().take(capacity_for(size), most_capacity);
  data_ = block.data;
  capacity_ = block.capacity;
}

Buffer::Buffer(size_t size) : Buffer(size, capacity_for(size)) {}

Buffer Buffer::scratch(size_t size) {
  return {size, SIZE_MAX};
}

Buffer Buffer::copy_of(Bytes bytes) {
  Buffer copy(bytes.size());
  std::copy_n(bytes.data(), bytes.size(), copy.data());
  return copy;
}

Buffer::Buffer(Buffer&& other) noexcept
    : data_(std::exchange(other.data_, nullptr)),
      size_(std::exchange(other.size_, 0)),
      capacity_(std::exchange(other.capacity_, 0)) {}

Buffer& Buffer::operator=(Buffer&& other) noexcept {
  std::swap(data_, other.data_);
  std::swap(size_, other.size_);
  std::swap(capacity_, other.capacity_);
  return *this;
}

Buffer::~Buffer() {
  if (data_ != nullptr) Pool::instance().give_back({data_, capacity_});
}

uint64_t system_allocations() {
  return Pool::instance().allocations();
}

}  // namespace feedline
