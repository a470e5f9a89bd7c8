#include "store/download.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace feedline::store {
namespace {

// From a server that ignores ranges. Reading a large object so would take the square of its size.
constexpr uint64_t kMostSkippedBytes = uint64_t{64} << 20;
constexpr uint64_t kMostHeldBytes = uint64_t{8} << 30;

}  // namespace

void fail_as_replaced(const std::string& name) {
  throw StorageError(name +
                     ": It has changed since the source was made, or while it was read. Make the "
                     "source again once nothing is writing to it");
}

std::string Download::range() const {
  const uint64_t first = want_.offset + kept_bytes();
  if (want_.size == Want::kAll) return first == 0 ? "" : std::to_string(first) + "-";
  return std::to_string(first) + "-" + std::to_string(want_.offset + want_.size - 1);
}

Download::Pen Download::begin(const Head& head) {
  Stamp stamp = head.stamp();
  if (head.status == 416) {
    // S3 does not say the size, but the range starts at or past it.
    if (stamp.size == Stamp::kUnknownSize && want_.offset == 0) stamp.size = 0;
    stamp.tag = 0;
    const uint64_t known = std::min({stamp.size, want_.expected.size, stamp_.size});
    if (known != Stamp::kUnknownSize && known > want_.offset) fail_as_replaced(name_);
  }
  if (stamp.contradicts(want_.expected)) fail_as_replaced(name_);
  if (stamp_.tag != 0) {
    if (stamp.tag != stamp_.tag || stamp.contradicts(stamp_)) fail_as_replaced(name_);
    stamp.size = std::min(stamp.size, stamp_.size);
  } else {
    // With nothing to show that two responses agree, only the last one counts.
    done_ = 0;
    total_ = want_.size;
    ++edition_;
  }
  stamp_ = stamp;
  if (stamp.size != Stamp::kUnknownSize) {
    total_ = std::min(want_.size, stamp.size - std::min(stamp.size, want_.offset));
    too_large_ = stamp.size > want_.most_object_bytes;
  }
  if (head.status == 416) total_ = 0;
  if (total_ < done_) fail_as_replaced(name_);
  if (complete()) return {0, edition_};

  if (head.status == 200 && want_.offset > kMostSkippedBytes) {
    throw StorageError(name_ +
                       ": The server ignores range requests, and these bytes lie too far in to "
                       "read up to. Use a server that honours Range, or objects of under 64 MiB");
  }
  const uint64_t start = head.status == 200 ? 0 : head.range_start.value_or(Want::kAll);
  if (start > want_.offset + done_) {
    throw StorageError(name_ +
                       ": The server sent another range than was asked for. Check any proxy or "
                       "cache in front of it");
  }
  if (total_ != Want::kAll) reserve(total_);
  return {start, edition_};
}

bool Download::write(Pen& pen, Bytes bytes) {
  if (pen.edition != edition_) return false;
  // A short rest is let through, which keeps the connection.
  if (complete()) return (pen.position += bytes.size()) <= want_.offset + done_ + 1024;
  const uint64_t next = want_.offset + done_;
  const uint64_t start = std::exchange(pen.position, pen.position + bytes.size());
  if (pen.position <= next) return true;
  bytes = bytes.subspan(next - start, std::min(pen.position - next, total_ - done_));
  if (pen.position > want_.most_object_bytes) {
    too_large_ = true;
    return false;
  }
  if (done_ + bytes.size() > bytes_.size()) reserve(2 * (done_ + bytes.size()));
  std::copy_n(bytes.data(), bytes.size(), bytes_.data() + done_);
  done_ += bytes.size();
  return true;
}

void Download::end(const Pen& pen) {
  if (pen.edition != edition_ || complete() || stamp_.size != Stamp::kUnknownSize) return;
  stamp_.size = pen.position;
  if (stamp_.contradicts(want_.expected)) fail_as_replaced(name_);
  total_ = done_;
}

void Download::reserve(uint64_t size) {
  if (size <= bytes_.size()) return;
  if (size > kMostHeldBytes) {
    throw TooLarge(name_ + " is past the limit of 8 GiB for one read. Read it in parts");
  }
  Buffer larger(size);
  std::copy_n(bytes_.data(), done_, larger.data());
  bytes_ = std::move(larger);
}

Fetched Download::take() {
  bytes_.shrink(too_large_ ? 0 : done_);
  return {std::move(bytes_), stamp_, too_large_};
}

}  // namespace feedline::store
