#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "base/buffer.h"
#include "io/object.h"

struct z_stream_s;

namespace feedline::io {

// A place between two blocks of a gzip file, from which inflating can start.
struct Checkpoint {
  uint64_t inflated_offset = 0;
  // Of the first whole byte. The block starts `bits` bits before it.
  uint64_t stored_offset = 0;
  uint64_t bits = 0;
  // The byte that holds those bits, and then what the block may refer back to, compressed.
  Bytes history;
};

bool is_gzip(const Object& file);

// Inflates a gzip file of one or more members, forwards. It holds no descriptor, so each call names
// the file. Damage is BadData, after which the inflater is of no more use.
class Inflater {
 public:
  static constexpr size_t kInputBytes = size_t{64} << 10;
  // With zlib's own state and history.
  static constexpr size_t kMemoryBytes = kInputBytes + (size_t{40} << 10);

  // From the file's start. Only such an inflater checks every checksum.
  Inflater();
  explicit Inflater(const Checkpoint& from);

  // Reports a checkpoint about every `span_bytes` of inflated data.
  void report(uint64_t span_bytes, std::function<void(const Checkpoint&)> receiver);
  // In the inflated data.
  [[nodiscard]] uint64_t offset() const { return offset_; }
  // How much of the file that has taken.
  [[nodiscard]] uint64_t stored_offset() const;
  // Returns the number of bytes made, which is less than asked only at the end.
  size_t read(const Object& file, std::span<uint8_t> into);
  // Stops early at the end. `between` is called often, and may throw.
  void skip_to(const Object& file, uint64_t offset, const std::function<void()>& between);

 private:
  struct StreamDeleter {
    void operator()(z_stream_s* stream) const;
  };

  bool has_input(const Object& file);
  bool start_next_member(const Object& file);
  void report_checkpoint();
  [[noreturn]] void fail_as_truncated(const Object& file) const;

  std::unique_ptr<z_stream_s, StreamDeleter> stream_;
  Buffer input_{kInputBytes};
  // Of the byte after those in `input_`.
  uint64_t stored_offset_ = 0;
  uint64_t offset_ = 0;
  // Whether zlib started inside this member, and so knows nothing of its trailer.
  bool inside_member_ = false;
  bool ended_ = false;
  uint64_t span_bytes_ = 0;
  uint64_t reported_offset_ = 0;
  std::function<void(const Checkpoint&)> receiver_;
};

}  // namespace feedline::io
