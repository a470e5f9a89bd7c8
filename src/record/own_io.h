#pragma once

#include <cstdint>
#include <optional>

namespace feedline::record {

// The kernel's count of what has been read so far.
struct IoCounts {
  uint64_t bytes = 0;         // By every kind of read call, from any source.
  uint64_t calls = 0;         // Likewise.
  uint64_t device_bytes = 0;  // What the page cache had to fetch.
};

// Of this process, or else of this thread. Empty if the kernel keeps no count.
std::optional<IoCounts> read_own_io(bool whole_process);

}  // namespace feedline::record
