#pragma once

#include <cstdint>

#include "base/buffer.h"
#include "base/descriptor.h"
#include "io/object.h"

namespace feedline::pack {

// Bytes are written, read and digested in pieces of this size.
inline constexpr size_t kPieceBytes = size_t{1} << 20;

// These throw StorageError.
void write_at(const Descriptor& file, uint64_t offset, Bytes bytes);
void sync(const Descriptor& file);

// Writes a stretch of a file forwards, a piece at a time.
class Output {
 public:
  Output(const Descriptor& file, uint64_t offset) : file_(&file), offset_(offset) {}

  void put(Bytes bytes);
  // All of it, of any size.
  void put(const io::Object& content);
  void put_zeros(size_t count);
  // Writes the last piece.
  void finish() { flush(); }

  // Of the pieces that were written.
  [[nodiscard]] uint64_t end() const { return offset_; }
  [[nodiscard]] uint64_t digest() const { return digest_; }

 private:
  // `fill` is given each free stretch in turn, and how many bytes came before it.
  void fill(uint64_t count, const auto& fill);
  void flush();

  const Descriptor* file_;
  uint64_t offset_;
  Buffer piece_ = Buffer::scratch(kPieceBytes);
  size_t filled_ = 0;
  uint64_t digest_ = 0;
};

}  // namespace feedline::pack
