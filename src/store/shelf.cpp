#include "store/shelf.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <filesystem>
#include <system_error>
#include <utility>
#include <vector>

#include "base/digest.h"
#include "base/error.h"
#include "base/storable.h"
#include "base/text.h"
#include "io/file.h"

namespace feedline::store {
namespace {

// It is part of a shelf's name, so releases with other formats leave each other's alone until they
// need the room.
constexpr int kShelfFormat = 1;
constexpr uint64_t kPageBytes = 4096;
constexpr uint64_t kChecksumBytes = 8;
// The table has room for pieces of this mean size. It is sparse, and takes a page as it is used.
constexpr uint64_t kLeastMeanPieceBytes = 4096;
constexpr int64_t kSecondsBetweenSweeps = 30;

// The first bytes of a shelf.
struct ShelfHeader {
  uint64_t buckets = 0;
  // What it takes of the disk, with what has been promised to writers.
  uint64_t used_bytes = 0;
  uint64_t end = 0;
  // Not 0 once a piece has found its bucket full.
  uint64_t overflowed = 0;
};

struct ShelfSlot {
  uint64_t name = 0;
  uint64_t offset = 0;  // 0 for a free slot.
  uint64_t size = 0;
};
using Bucket = std::array<ShelfSlot, kPageBytes / sizeof(ShelfSlot)>;

[[noreturn]] void fail_with_errno() {
  throw std::system_error(errno, std::generic_category());
}

// What lies past the file's end reads as zeros.
template <typename Value>
Value load(int file, uint64_t offset) {
  Value value{};
  if (::pread(file, &value, sizeof value, static_cast<off_t>(offset)) < 0) fail_with_errno();
  return value;
}

void write_fully(int file, uint64_t offset, Bytes bytes) {
  if (const int fault = io::write_at(file, offset, bytes))
    throw std::system_error(fault, std::generic_category());
}

template <typename Value>
void save(int file, uint64_t offset, const Value& value) {
  write_fully(file, offset, bytes_of_value(value));
}

void lock_file(int file, int kind) {
  while (::flock(file, kind) != 0) {
    if (errno != EINTR) fail_with_errno();
  }
}

// The lock of the whole cache, and its count of the bytes in use. Each holder opens the file anew,
// so it keeps out other threads too, and the kernel releases it for a process that dies.
class Ledger {
 public:
  explicit Ledger(const std::string& folder)
      : folder_(folder), file_(folder + "/ledger", O_RDWR | O_CREAT) {
    lock_file(file_.number(), LOCK_EX);
  }
  Ledger(const Ledger&) = delete;
  Ledger& operator=(const Ledger&) = delete;
  // Closing is not enough, since a child that was forked meanwhile shares the lock.
  ~Ledger() { ::flock(file_.number(), LOCK_UN); }

  [[nodiscard]] uint64_t used_bytes() const { return load<uint64_t>(file_.number(), 0); }
  void set_used_bytes(uint64_t bytes) const { save(file_.number(), 0, bytes); }

  // Counts afresh, and removes the shelves that nobody has open, the longest unused first, until
  // at most `most_bytes` are in use.
  void sweep(uint64_t most_bytes) const {
    std::vector<std::pair<std::filesystem::file_time_type, std::filesystem::path>> shelves;
    uint64_t used = kPageBytes;
    for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
      if (entry.path().extension() != ".shelf" || !entry.is_regular_file()) continue;
      used += bytes_of_shelf(Descriptor(entry.path(), O_RDONLY));
      shelves.emplace_back(entry.last_write_time(), entry.path());
    }
    std::ranges::sort(shelves);
    for (const auto& [time, path] : shelves) {
      if (used <= most_bytes) break;
      const Descriptor shelf(path, O_RDONLY);
      if (::flock(shelf.number(), LOCK_EX | LOCK_NB) == 0 && ::unlink(path.c_str()) == 0) {
        used -= std::min(used, bytes_of_shelf(shelf));
      }
    }
    set_used_bytes(used);
  }

 private:
  static uint64_t bytes_of_shelf(const Descriptor& shelf) {
    struct stat status{};
    if (::fstat(shelf.number(), &status) != 0) fail_with_errno();
    // A header may be damaged, or of another format.
    const auto header = load<ShelfHeader>(shelf.number(), 0);
    const uint64_t stored = status.st_blocks * 512;
    return header.used_bytes <= header.end + kPageBytes && header.end >> 56 == 0
               ? std::max(header.used_bytes, stored)
               : stored;
  }

  std::string folder_;
  Descriptor file_;
};

// The job's checkpoints may go to the same disk, so a twentieth of it stays free, up to 4 GiB.
void check_room(int file, uint64_t bytes) {
  struct statvfs disk{};
  if (::fstatvfs(file, &disk) != 0 || disk.f_blocks == 0) return;
  const uint64_t spare = std::min<uint64_t>(disk.f_blocks * disk.f_frsize / 20, uint64_t{4} << 30);
  if (disk.f_bavail * disk.f_frsize < spare + bytes)
    throw std::system_error(ENOSPC, std::generic_category());
}

int64_t steady_s() {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::seconds>(now).count();
}

}  // namespace

std::shared_ptr<Shelf> Shelf::open(const std::string& folder, uint64_t limit_bytes,
                                   uint64_t data_set, std::string& fault) {
  try {
    std::filesystem::create_directories(folder);
    const Ledger ledger(folder);
    auto file = std::make_unique<Descriptor>(
        folder + "/" + hexadecimal(data_set) + "-" + std::to_string(kShelfFormat) + ".shelf",
        O_RDWR | O_CREAT);
    const bool is_alone = ::flock(file->number(), LOCK_EX | LOCK_NB) == 0;
    lock_file(file->number(), LOCK_SH);
    auto header = load<ShelfHeader>(file->number(), 0);
    const uint64_t buckets =
        1 + (std::min(limit_bytes, uint64_t{1} << 46) / kLeastMeanPieceBytes / Bucket().size());
    const bool is_sound =
        header.buckets != 0 && header.end >> 56 == 0 && header.buckets < header.end / kPageBytes;
    // The bound has been lowered past what it holds, or raised past what its table can.
    const bool is_outgrown =
        header.used_bytes > limit_bytes || (header.overflowed != 0 && header.buckets < buckets / 2);
    if (!is_sound || (is_alone && is_outgrown)) {
      header = {buckets, 2 * kPageBytes, (1 + buckets) * kPageBytes, 0};
      if (::ftruncate(file->number(), 0) != 0) fail_with_errno();
      save(file->number(), 0, header);
    }
    ::futimens(file->number(), nullptr);
    ledger.sweep(limit_bytes);
    return std::make_shared<Shelf>(folder, limit_bytes, std::move(file), header.buckets);
  } catch (const std::system_error& error) {
    fault = error.code().message();
  } catch (const StorageError& error) {
    fault = error.what();
  }
  return nullptr;
}

Shelf::Shelf(std::string folder, uint64_t limit_bytes, std::unique_ptr<Descriptor> file,
             uint64_t buckets)
    : folder_(std::move(folder)),
      limit_bytes_(limit_bytes),
      file_(std::move(file)),
      buckets_(buckets) {}

uint64_t Shelf::bucket_offset(const PieceKey& key) const {
  return (1 + (key.name % buckets_)) * kPageBytes;
}

// It takes no lock: a slot or a piece that is half written fails the checksum.
std::optional<Buffer> Shelf::get(const PieceKey& key) const {
  try {
    const auto bucket = load<Bucket>(file_->number(), bucket_offset(key));
    const auto* const slot = std::ranges::find(bucket, key.name, &ShelfSlot::name);
    if (slot == bucket.end() || slot->offset == 0 || slot->size > UINT32_MAX) return std::nullopt;
    Buffer bytes(slot->size);
    const ssize_t done = ::pread(file_->number(), bytes.data(), bytes.size(),
                                 static_cast<off_t>(slot->offset + kChecksumBytes));
    if (std::cmp_equal(done, bytes.size()) &&
        digest(bytes.bytes(), key.check) == load<uint64_t>(file_->number(), slot->offset)) {
      return bytes;
    }
    return std::nullopt;
  } catch (const std::system_error&) {
    return std::nullopt;
  }
}

bool Shelf::put(const PieceKey& key, Bytes bytes) {
  if (fault_ != 0 || bytes.size() > INT32_MAX / 2) return false;
  try {
    const std::optional<uint64_t> offset = claim(key, bytes.size());
    if (!offset) return false;
    write_fully(file_->number(), *offset + kChecksumBytes, bytes);
    save(file_->number(), *offset, digest(bytes, key.check));
    return true;
  } catch (const std::system_error& error) {
    fault_ = error.code().value();
  } catch (const StorageError&) {
    // The folder has been removed, or no descriptor is left.
    fault_ = EIO;
  }
  return false;
}

std::optional<uint64_t> Shelf::claim(const PieceKey& key, uint64_t size) {
  const int file = file_->number();
  const auto place_in = [&](const Bucket& bucket) {
    return std::ranges::find_if(
        bucket, [&](auto& each) { return each.offset == 0 || each.name == key.name; });
  };
  // A writer that died has left its claim, and the same bytes go there now.
  auto bucket = load<Bucket>(file, bucket_offset(key));
  const ShelfSlot* slot = place_in(bucket);
  if (slot != bucket.end() && slot->offset != 0 && slot->size == size) return slot->offset;
  if (steady_s() < full_until_s_) return std::nullopt;

  const Ledger ledger(folder_);
  bucket = load<Bucket>(file, bucket_offset(key));
  slot = place_in(bucket);
  if (slot == bucket.end()) save(file, offsetof(ShelfHeader, overflowed), uint64_t{1});
  // Another process may have claimed it meanwhile.
  if (slot == bucket.end() || (slot->offset != 0 && slot->size == size)) return std::nullopt;
  const uint64_t cost = kChecksumBytes + size + (bucket[0].offset == 0 ? kPageBytes : 0);
  if (cost > limit_bytes_) return std::nullopt;
  if (ledger.used_bytes() > limit_bytes_ - cost) ledger.sweep(limit_bytes_ - cost);
  if (ledger.used_bytes() > limit_bytes_ - cost) {
    full_until_s_ = steady_s() + kSecondsBetweenSweeps;
    return std::nullopt;
  }
  check_room(file, cost);
  // In this order, a death between two steps wastes room and does no other harm.
  ledger.set_used_bytes(ledger.used_bytes() + cost);
  auto header = load<ShelfHeader>(file, 0);
  const uint64_t offset = std::exchange(header.end, header.end + kChecksumBytes + size);
  header.used_bytes += cost;
  save(file, 0, header);
  save(file, bucket_offset(key) + ((slot - bucket.data()) * sizeof *slot),
       ShelfSlot{key.name, offset, size});
  return offset;
}

}  // namespace feedline::store
