#include "io/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/error.h"

namespace feedline::io {

// Without O_NONBLOCK, opening a named pipe would wait for a writer.
File::File(const std::filesystem::path& path) : descriptor_(path, O_RDONLY | O_NONBLOCK) {
  struct stat status{};
  if (::fstat(descriptor_.number(), &status) != 0) descriptor_.fail(errno);
  if (S_ISDIR(status.st_mode)) descriptor_.fail(EISDIR);
  if (!S_ISREG(status.st_mode)) throw StorageError(path.string() + ": Not a regular file");
  size_ = static_cast<size_t>(status.st_size);
}

Buffer File::read(size_t count) const {
  Buffer buffer = Buffer::scratch(std::min(count, size_));
  size_t done = 0;
  while (done < buffer.size()) {
    const ssize_t got = ::pread(descriptor_.number(), buffer.data() + done, buffer.size() - done,
                                static_cast<off_t>(done));
    if (got == 0) break;
    if (got > 0) {
      done += static_cast<size_t>(got);
    } else if (errno != EINTR) {
      descriptor_.fail(errno);
    }
  }
  buffer.shrink(done);
  return buffer;
}

}  // namespace feedline::io
