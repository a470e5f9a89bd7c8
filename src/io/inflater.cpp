#include "io/inflater.h"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <new>
#include <string>

#include "base/error.h"

namespace feedline::io {
namespace {

constexpr int kWithGzipFrame = MAX_WBITS + 16;
constexpr int kWithoutFrame = -MAX_WBITS;
constexpr size_t kHistoryBytes = size_t{1} << MAX_WBITS;
constexpr int kTrailerBytes = 8;
// What zlib says in `data_type`.
constexpr int kUnusedBits = 7;
constexpr int kInLastBlock = 64;
constexpr int kBetweenBlocks = 128;

}  // namespace

bool is_gzip(const Object& file) {
  std::array<uint8_t, 3> head{};
  return file.read_at(0, head) == head.size() &&
         head == std::array<uint8_t, 3>{0x1f, 0x8b, Z_DEFLATED};
}

void Inflater::StreamDeleter::operator()(z_stream_s* stream) const {
  inflateEnd(stream);
  delete stream;
}

Inflater::Inflater() : stream_(new z_stream{}) {
  if (inflateInit2(stream_.get(), kWithGzipFrame) != Z_OK) throw std::bad_alloc();
}

Inflater::Inflater(const Checkpoint& from) : Inflater() {
  stored_offset_ = from.stored_offset;
  offset_ = from.inflated_offset;
  inside_member_ = true;
  uLongf size = kHistoryBytes;
  if (from.history.empty() || from.bits > kUnusedBits ||
      uncompress(input_.data(), &size, from.history.data() + 1, from.history.size() - 1) != Z_OK) {
    throw BadData("A checkpoint of a gzip file is damaged. Delete Feedline's cache");
  }
  const int bits = static_cast<int>(from.bits);
  inflateReset2(stream_.get(), kWithoutFrame);
  inflatePrime(stream_.get(), bits, from.history[0] >> (8 - bits));
  inflateSetDictionary(stream_.get(), input_.data(), static_cast<uInt>(size));
}

void Inflater::report(uint64_t span_bytes, std::function<void(const Checkpoint&)> receiver) {
  span_bytes_ = span_bytes;
  receiver_ = std::move(receiver);
}

uint64_t Inflater::stored_offset() const {
  return stored_offset_ - stream_->avail_in;
}

size_t Inflater::read(const Object& file, std::span<uint8_t> into) {
  size_t done = 0;
  while (done < into.size() && !ended_) {
    const bool fed = has_input(file);
    const uInt unread = stream_->avail_in;
    const auto room = static_cast<uInt>(std::min<size_t>(into.size() - done, size_t{1} << 30));
    stream_->next_out = into.data() + done;
    stream_->avail_out = room;
    const int status = inflate(stream_.get(), receiver_ ? Z_BLOCK : Z_NO_FLUSH);
    done += room - stream_->avail_out;
    offset_ += room - stream_->avail_out;
    if (status == Z_STREAM_END) {
      ended_ = !start_next_member(file);
    } else if (status == Z_MEM_ERROR) {
      throw std::bad_alloc();
    } else if (status == Z_BUF_ERROR && !fed) {
      fail_as_truncated(file);
    } else if (status != Z_OK && status != Z_BUF_ERROR) {
      throw BadData(file.name() + " is a damaged gzip file: " +
                    (stream_->msg != nullptr ? stream_->msg : "invalid data") + " before byte " +
                    std::to_string(stored_offset()) + ". Fetch the file again");
    } else if (receiver_ && stream_->avail_in < unread &&
               offset_ - reported_offset_ >= span_bytes_ &&
               (stream_->data_type & (kBetweenBlocks | kInLastBlock)) == kBetweenBlocks) {
      report_checkpoint();
    }
  }
  return done;
}

void Inflater::skip_to(const Object& file, uint64_t offset, const std::function<void()>& between) {
  if (offset_ >= offset) return;
  const Buffer sink(kInputBytes);
  while (offset_ < offset && !ended_) {
    between();
    read(file, {sink.data(), std::min<uint64_t>(sink.size(), offset - offset_)});
  }
}

bool Inflater::has_input(const Object& file) {
  if (stream_->avail_in == 0) {
    stream_->next_in = input_.data();
    stream_->avail_in =
        static_cast<uInt>(file.read_at(stored_offset_, {input_.data(), kInputBytes}));
    stored_offset_ += stream_->avail_in;
  }
  return stream_->avail_in > 0;
}

bool Inflater::start_next_member(const Object& file) {
  const auto drop_byte = [this] {
    ++stream_->next_in;
    --stream_->avail_in;
  };
  for (int left = inside_member_ ? kTrailerBytes : 0; left > 0; --left) {
    if (!has_input(file)) fail_as_truncated(file);
    drop_byte();
  }
  inside_member_ = false;
  // Programs that write whole blocks pad with zeros.
  while (has_input(file) && *stream_->next_in == 0) drop_byte();
  inflateReset2(stream_.get(), kWithGzipFrame);
  return stream_->avail_in > 0;
}

void Inflater::report_checkpoint() {
  const Buffer history(kHistoryBytes);
  uInt history_size = 0;
  inflateGetDictionary(stream_.get(), history.data(), &history_size);
  uLongf size = compressBound(history_size);
  const Buffer packed(1 + size);
  *packed.data() = stream_->next_in[-1];
  if (compress2(packed.data() + 1, &size, history.data(), history_size, Z_BEST_SPEED) != Z_OK) {
    throw std::bad_alloc();
  }
  reported_offset_ = offset_;
  receiver_({offset_, stored_offset(), static_cast<uint64_t>(stream_->data_type & kUnusedBits),
             packed.bytes().first(1 + size)});
}

void Inflater::fail_as_truncated(const Object& file) const {
  throw BadData(file.name() + " is truncated: its gzip data breaks off at byte " +
                std::to_string(stored_offset_) + ". Fetch the file again");
}

}  // namespace feedline::io
