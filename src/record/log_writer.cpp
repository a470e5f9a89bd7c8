#include "record/log_writer.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <new>

namespace feedline::record {
namespace {

constexpr size_t kFirstEvents = 2048;
constexpr size_t kLargestGrowth = size_t{1} << 15;

size_t bytes_for(size_t events) {
  return sizeof(LogHeader) + (events * sizeof(Event));
}

template <typename Clock>
int64_t read_ns() {
  return std::chrono::nanoseconds(Clock::now().time_since_epoch()).count();
}

}  // namespace

int64_t now_ns() {
  return read_ns<std::chrono::steady_clock>();
}

// The whole range is mapped at once, so it never moves. Disk space is claimed before it is touched,
// because a store that finds the disk full raises SIGBUS.
LogWriter::LogWriter(const std::filesystem::path& path, size_t most_events, Budget* budget)
    : file_(path, O_RDWR | O_CREAT | O_EXCL),
      most_events_(most_events),
      budget_(budget),
      mapping_(file_, bytes_for(most_events), true),
      header_(reinterpret_cast<LogHeader*>(mapping_.data())) {
  if (!claim(0, sizeof(LogHeader))) {
    ::unlink(path.c_str());
    file_.fail(ENOSPC);
  }
  new (header_) LogHeader{.pid = static_cast<uint32_t>(::getpid()),
                          .opened_ns = now_ns(),
                          .opened_unix_ns = read_ns<std::chrono::system_clock>()};
}

void LogWriter::set_name(Name name, std::string_view text) {
  text.copy(header_->names.at(name).data(), kNameBytes - 1);
}

bool LogWriter::claim(size_t from_bytes, size_t to_bytes) {
  const size_t bytes = to_bytes - from_bytes;
  const double fullness =
      static_cast<double>(to_bytes) / static_cast<double>(bytes_for(most_events_));
  if (budget_ != nullptr && !budget_->claim(bytes, fullness)) return false;
  // Past this limit the kernel sends SIGXFSZ, which would be the job's to take.
  rlimit limit{};
  const bool allowed = ::getrlimit(RLIMIT_FSIZE, &limit) != 0 || to_bytes <= limit.rlim_cur;
  const bool claimed = allowed && ::posix_fallocate(file_.number(), static_cast<off_t>(from_bytes),
                                                    static_cast<off_t>(bytes)) == 0;
  if (!claimed && budget_ != nullptr) budget_->end_all();
  return claimed;
}

bool LogWriter::make_room(size_t index) {
  const std::scoped_lock lock(growing_);
  while (index >= room_ && room_ < most_events_ && !disk_full_) {
    const size_t room = room_;
    const size_t more =
        std::min(std::clamp(room, kFirstEvents, kLargestGrowth), most_events_ - room);
    disk_full_ = !claim(bytes_for(room), bytes_for(room + more));
    if (!disk_full_) room_ = room + more;
    // Written pages would count as the job's memory, which the profile reports. They stay in the
    // file, and a thread that is still writing to one gets it back.
    ::madvise(mapping_.data(), bytes_for(room), MADV_DONTNEED);
  }
  return index < room_;
}

void LogWriter::append(const Event& event) {
  store(next_.fetch_add(1, std::memory_order_relaxed), event);
}

uint64_t LogWriter::append_text(std::string_view text) {
  text = text.substr(0, kLongestText);
  const size_t parts = (text.size() + kTextBytes - 1) / kTextBytes;
  const size_t first = next_.fetch_add(parts, std::memory_order_relaxed);
  for (size_t part = 0; part < parts; ++part) {
    Event event{.name = static_cast<Name>(part), .kind = Kind::kText};
    text.copy(reinterpret_cast<char*>(&event), kTextBytes, part * kTextBytes);
    store(first + part, event);
  }
  return parts == 0 ? 0 : first + 1;
}

void LogWriter::store(size_t index, const Event& event) {
  if (index >= room_.load(std::memory_order_acquire) && !make_room(index)) {
    std::atomic_ref(header_->dropped).fetch_add(1, std::memory_order_relaxed);
    return;
  }
  uint8_t* const slot = mapping_.data() + bytes_for(index);
  std::memcpy(slot, &event, offsetof(Event, kind));
  std::atomic_ref(slot[offsetof(Event, kind)])
      .store(static_cast<uint8_t>(event.kind), std::memory_order_release);
}

}  // namespace feedline::record
