#include "record/own_io.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <string_view>

#include "record/kernel_text.h"

namespace feedline::record {

// The file is opened anew each time, since a descriptor that stayed open would be the job's. It is
// read in one call, unlike by read_kernel_text(), since the kernel counts these calls too.
std::optional<IoCounts> read_own_io(bool whole_process) {
  const int file =
      ::open(whole_process ? "/proc/self/io" : "/proc/thread-self/io", O_RDONLY | O_CLOEXEC);
  if (file < 0) return std::nullopt;
  std::array<char, 512> buffer{};
  const ssize_t size = ::read(file, buffer.data(), buffer.size());
  ::close(file);
  const std::string_view text(buffer.data(), size > 0 ? static_cast<size_t>(size) : 0);
  const auto bytes = find_count(text, "rchar:");
  const auto calls = find_count(text, "syscr:");
  const auto device_bytes = find_count(text, "read_bytes:");
  if (!bytes || !calls || !device_bytes) return std::nullopt;
  return IoCounts{*bytes, *calls, *device_bytes};
}

}  // namespace feedline::record
