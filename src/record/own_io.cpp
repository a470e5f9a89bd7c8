#include "record/own_io.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <string_view>

namespace feedline::record {
namespace {

bool parse(std::string_view text, std::string_view key, uint64_t& value) {
  const size_t at = text.find(key);
  if (at == std::string_view::npos) return false;
  text.remove_prefix(at + key.size());
  return std::from_chars(text.data(), text.data() + text.size(), value).ec == std::errc();
}

}  // namespace

// The file is opened anew each time, since a descriptor that stayed open would be the job's.
std::optional<IoCounts> read_own_io(bool whole_process) {
  const int file =
      ::open(whole_process ? "/proc/self/io" : "/proc/thread-self/io", O_RDONLY | O_CLOEXEC);
  if (file < 0) return std::nullopt;
  std::array<char, 512> buffer{};
  const ssize_t size = ::read(file, buffer.data(), buffer.size());
  ::close(file);
  const std::string_view text(buffer.data(), size > 0 ? static_cast<size_t>(size) : 0);
  IoCounts counts;
  if (!parse(text, "rchar: ", counts.bytes) || !parse(text, "syscr: ", counts.calls) ||
      !parse(text, "read_bytes: ", counts.device_bytes)) {
    return std::nullopt;
  }
  return counts;
}

}  // namespace feedline::record
