#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace feedline {

using Bytes = std::span<const uint8_t>;

// Uninitialised, aligned memory from a process-wide pool. Fresh pages cost more than resampling
// does, so a released buffer waits for the next sample. Thread-safe, and safe across fork().
class Buffer {
 public:
  static constexpr size_t kAlignment = 64;
  // Kernels may touch this many bytes past size(), so that their loops need no tail.
  static constexpr size_t kSlackBytes = 64;

  Buffer() = default;
  // For memory that may be kept for long: wastes at most a quarter.
  explicit Buffer(size_t size);
  // For memory that lives within one sample. Takes any idle buffer that is large enough.
  static Buffer scratch(size_t size);
  static Buffer copy_of(Bytes bytes);

  Buffer(Buffer&& other) noexcept;
  Buffer& operator=(Buffer&& other) noexcept;
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer();

  [[nodiscard]] uint8_t* data() const { return data_; }
  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] Bytes bytes() const { return {data_, size_}; }

  // Requires size <= this->size().
  void shrink(size_t size) { size_ = size; }

 private:
  Buffer(size_t size, size_t most_capacity);

  uint8_t* data_ = nullptr;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

// How often the pool has had to ask the system for memory. Flat in steady state.
uint64_t system_allocations();

}  // namespace feedline
