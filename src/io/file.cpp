#include "io/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/error.h"

namespace feedline::io {

size_t read_at(const Descriptor& file, uint64_t offset, std::span<uint8_t> into) {
  size_t done = 0;
  while (done < into.size()) {
    const ssize_t got = ::pread(file.number(), into.data() + done, into.size() - done,
                                static_cast<off_t>(offset + done));
    if (got == 0) break;
    if (got > 0) {
      done += static_cast<size_t>(got);
    } else if (errno != EINTR) {
      file.fail(errno);
    }
  }
  return done;
}

int write_at(int file, uint64_t offset, Bytes bytes) {
  while (!bytes.empty()) {
    const ssize_t done = ::pwrite(file, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (done < 0 && errno == EINTR) continue;
    if (done <= 0) return done < 0 ? errno : ENOSPC;
    offset += done;
    bytes = bytes.subspan(done);
  }
  return 0;
}

// Without O_NONBLOCK, opening a named pipe would wait for a writer.
File::File(const std::filesystem::path& path) : descriptor_(path, O_RDONLY | O_NONBLOCK) {
  struct stat status{};
  if (::fstat(descriptor_.number(), &status) != 0) descriptor_.fail(errno);
  if (S_ISDIR(status.st_mode)) descriptor_.fail(EISDIR);
  if (!S_ISREG(status.st_mode)) throw StorageError(path.string() + ": Not a regular file");
  size_ = static_cast<size_t>(status.st_size);
}

Buffer File::read(size_t count) const {
  Buffer buffer(std::min(count, size_));
  buffer.shrink(read_at(descriptor_, 0, {buffer.data(), buffer.size()}));
  return buffer;
}

}  // namespace feedline::io
