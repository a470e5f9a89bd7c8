#include "base/buffer.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>
#include <mutex>
#include <new>
#include <unordered_map>
#include <utility>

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

  uint8_t* take(size_t capacity) {
    {
      const std::scoped_lock lock(mutex_);
      uint8_t*& head = idle_[capacity];
      if (uint8_t* data = head; data != nullptr) {
        std::memcpy(static_cast<void*>(&head), data, sizeof head);
        kept_bytes_ -= capacity;
        return data;
      }
    }
    allocations_.fetch_add(1, std::memory_order_relaxed);
    return static_cast<uint8_t*>(::operator new(capacity, std::align_val_t{Buffer::kAlignment}));
  }

  void give_back(uint8_t* data, size_t capacity) {
    if (kPooling && capacity <= kLargestKeptBytes) {
      const std::scoped_lock lock(mutex_);
      if (kept_bytes_ + capacity <= kMostKeptBytes) {
        uint8_t*& head = idle_.find(capacity)->second;
        std::memcpy(data, static_cast<const void*>(&head), sizeof head);
        head = data;
        kept_bytes_ += capacity;
        return;
      }
    }
    ::operator delete(data, std::align_val_t{Buffer::kAlignment});
  }

  [[nodiscard]] uint64_t allocations() const { return allocations_.load(); }

 private:
  std::mutex mutex_;
  // By capacity, a stack that is linked through the idle buffers' first bytes.
  std::unordered_map<size_t, uint8_t*> idle_;
  size_t kept_bytes_ = 0;
  std::atomic<uint64_t> allocations_ = 0;
};

size_t capacity_for(size_t size, size_t classes_per_doubling) {
  if (!kPooling) return size + Buffer::kSlackBytes;
  const size_t needed = std::max(size + Buffer::kSlackBytes, kSmallestBytes);
  const size_t step = std::bit_floor(needed) / classes_per_doubling;
  return (needed + step - 1) / step * step;
}

}  // namespace

Buffer::Buffer(size_t size, size_t capacity)
    : data_(Pool::instance().take(capacity)), size_(size), capacity_(capacity) {}

Buffer::Buffer(size_t size) : Buffer(size, capacity_for(size, 4)) {}

Buffer Buffer::scratch(size_t size) {
  return {size, capacity_for(size, 1)};
}

Buffer Buffer::copy_of(Bytes bytes) {
  Buffer copy(bytes.size());
  std::ranges::copy(bytes, copy.data());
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
  if (data_ != nullptr) Pool::instance().give_back(data_, capacity_);
}

uint64_t system_allocations() {
  return Pool::instance().allocations();
}

}  // namespace feedline
