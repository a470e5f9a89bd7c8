#include "pack/output.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/digest.h"
#include "base/error.h"
#include "io/file.h"

namespace feedline::pack {

void write_at(const Descriptor& file, uint64_t offset, Bytes bytes) {
  if (const int fault = io::write_at(file.number(), offset, bytes)) file.fail(fault);
}

void sync(const Descriptor& file) {
  if (::fdatasync(file.number()) != 0 && errno != EINVAL) file.fail(errno);
}

void Output::fill(uint64_t count, const auto& fill) {
  for (uint64_t done = 0; done < count;) {
    const size_t size = std::min<uint64_t>(count - done, kPieceBytes - filled_);
    fill(std::span(piece_.data() + filled_, size), done);
    done += size;
    filled_ += size;
    if (filled_ == kPieceBytes) flush();
  }
}

void Output::put(Bytes bytes) {
  fill(bytes.size(), [&](std::span<uint8_t> into, uint64_t done) {
    std::ranges::copy(bytes.subspan(done, into.size()), into.begin());
  });
}

void Output::put(const io::Object& content) {
  fill(content.size(), [&](std::span<uint8_t> into, uint64_t done) {
    if (content.read_at(done, into) < into.size()) io::fail_as_shortened(content.name());
  });
}

void Output::put_zeros(size_t count) {
  fill(count, [](std::span<uint8_t> into, uint64_t /*done*/) { std::ranges::fill(into, 0); });
}

void Output::flush() {
  if (filled_ == 0) return;
  const Bytes piece = piece_.bytes().first(filled_);
  write_at(*file_, offset_, piece);
  digest_ = feedline::digest(piece, digest_);
  offset_ += filled_;
  filled_ = 0;
}

}  // namespace feedline::pack
