#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/buffer.h"
#include "base/error.h"
#include "base/text.h"
#include "io/object.h"

namespace feedline::dataset {

// The column that every source has. It is a kString.
inline constexpr const char* kKeyColumn = "__key__";

// A table's row, or its header, lacks a column that was asked for.
class MissingColumn : public BadData {
 public:
  using BadData::BadData;
};

struct Column {
  // "jpg;png" takes the first of these that a sample has. A name with `*` gives a list of all that
  // match it, in stored order.
  std::string name;
  // Whether the content of a file is wanted: where the column holds a path, that file is read.
  bool media = false;
  // Whether only parts of that content are wanted. A large file and the items of a list may then be
  // left unread, and a folder is the list of its images.
  bool video = false;
  // Whether a duration that is stored with a unit is wanted in seconds.
  bool seconds = false;
};

// One column of one sample.
struct Cell {
  enum class Type : uint8_t {
    kNull,
    kString,   // Text, whatever it looks like.
    kUntyped,  // Text that may stand for a number: a CSV field, or a `.cls` member.
    kJson,     // JSON text of any value.
    kBytes,
    kList,    // Of `items`. Only for a media column or a name with `*`; other lists are kJson.
    kUnread,  // Only for a video column.
  };

  Type type = Type::kNull;
  Buffer bytes;
  // For kBytes and kUnread: the file or member, as an error should name it.
  std::string origin;
  std::vector<Cell> items;
  // For kUnread. Until it is called the cell holds no descriptor, so any number of cells may wait.
  std::function<std::shared_ptr<const io::Object>(const std::string& origin)> open = nullptr;

  [[nodiscard]] std::string_view text() const { return text_of(bytes.bytes()); }

  [[nodiscard]] size_t held_bytes() const {
    size_t total = type == Type::kUnread ? sizeof(Cell) + origin.size() : bytes.size();
    for (const Cell& item : items) total += item.held_bytes();
    return total;
  }
};

// The shards of a source whose shuffle deals them whole.
struct Sharding : std::enable_shared_from_this<Sharding> {
  // The first sample of each, and then the number of all.
  std::vector<uint64_t> starts;
  uint64_t sample_bytes = 1;
  // Whether `starts` are only estimates. Samples are then numbered as below.
  bool streamed = false;

  [[nodiscard]] uint64_t shards() const { return starts.size() - 1; }
};

// A streamed sample's number is its lane, plus the number of lanes times its place in that lane.
// With this bit, the rest is a shard times kSparesAShard, plus a place in that shard.
inline constexpr uint64_t kSpareSample = uint64_t{1} << 63;
inline constexpr uint64_t kSparesAShard = 16;
using ShardOfTurn = std::function<uint32_t(uint64_t lane, uint64_t turn)>;

// How far off a reader's data is.
struct Distance {
  // How many reads should be under way at once. 0 for data that is near, and not read ahead.
  size_t concurrency = 0;
  // On average, or 0 if that is unknown.
  uint64_t sample_bytes = 0;
  // So many neighbours come in one request.
  uint64_t neighbours = 1;
  // Whether it passes over samples on its way, and keeps only those that have been announced.
  bool walks = false;
};

// Gives a sample's cells, or throws as Reader::read does.
using Delivery = std::function<std::vector<Cell>()>;

// Reads some columns of any sample. Thread-safe. It holds whatever changes, such as open files, so
// that a forked child can abandon its parent's reader and make its own.
class Reader {
 public:
  Reader() = default;
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  virtual ~Reader() = default;

  // A cell for each column. A media cell is kBytes or kUnread, or a kList of them. Throws
  // StorageError or BadData, with the cause and the remedy; the caller names the sample.
  [[nodiscard]] virtual std::vector<Cell> read(uint64_t sample) = 0;
  // Makes reads that wait for another thread throw, now and from now on.
  virtual void cancel() {}

  [[nodiscard]] virtual Distance distance() const { return {}; }
  // The sample will be read, once for each call.
  virtual void announce(uint64_t /*sample*/) {}
  // A delivery for each of the samples from `first` on. If this throws, they have all failed.
  [[nodiscard]] virtual std::vector<Delivery> read_neighbours(uint64_t first, uint64_t count) {
    std::vector<Delivery> deliveries;
    deliveries.reserve(count);
    for (uint64_t sample = first; sample < first + count; ++sample) {
      deliveries.emplace_back([this, sample] { return read(sample); });
    }
    return deliveries;
  }
  // For a streamed source, before any read: the shard that a lane takes at each of its turns.
  virtual void deal(uint64_t /*lanes*/, const ShardOfTurn& /*shard_of*/) {}
};

// What a shuffle should know of the storage.
struct Locality {
  // This many neighbouring samples are best read in a row. 1 for loose files.
  uint64_t run = 1;
  // Shorter runs than this would do much work twice, as in a compressed shard.
  uint64_t least_run = 1;
  // The memory that a reader holds for each place at which it is reading.
  uint64_t place_bytes = 0;
};

// Numbered samples. Immutable, so threads and forked children share it without a lock.
class Source : public std::enable_shared_from_this<Source> {
 public:
  Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  // Never zero.
  [[nodiscard]] virtual uint64_t size() const = 0;
  [[nodiscard]] virtual Locality locality() const { return {}; }
  // Null unless it is split by shard.
  [[nodiscard]] virtual std::shared_ptr<const Sharding> sharding() const { return nullptr; }
  // How a user finds the sample, such as "train.csv, line 17". It reads no media, and never throws.
  [[nodiscard]] virtual std::string describe(uint64_t sample) const = 0;
  // Throws BadData for a column that no sample has, and lists those that there are. The reader
  // keeps the source alive. It will be read forwards at up to `places` places in turn.
  [[nodiscard]] virtual std::unique_ptr<Reader> select(const std::vector<Column>& columns,
                                                       uint64_t places) const = 0;
};

}  // namespace feedline::dataset
