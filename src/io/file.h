#pragma once

#include <cstddef>
#include <filesystem>

#include "base/buffer.h"
#include "base/descriptor.h"

namespace feedline::io {

// Returns the number of bytes read, which is less than asked only at the file's end.
size_t read_at(const Descriptor& file, uint64_t offset, std::span<uint8_t> into);

// Writes all of it. Gives 0, or the system's number for the error, which each caller words itself.
[[nodiscard]] int write_at(int file, uint64_t offset, Bytes bytes);

// A regular file, open for reading. Pipes and devices are refused, since they may never end.
class File {
 public:
  explicit File(const std::filesystem::path& path);

  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] const Descriptor& descriptor() const { return descriptor_; }
  // The first `count` bytes, or as many as there are.
  [[nodiscard]] Buffer read(size_t count) const;

 private:
  Descriptor descriptor_;
  size_t size_ = 0;
};

}  // namespace feedline::io
