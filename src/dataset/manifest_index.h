#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dataset/csv.h"
#include "dataset/index_cache.h"
#include "dataset/manifest_text.h"

namespace feedline::dataset {

// What the user says of a manifest. The rest is found from its text.
struct ManifestOptions {
  // For a table with no header.
  std::vector<std::string> columns;
  std::optional<char> delimiter;
  std::optional<bool> quotes;
  // Such as ".jpg". A field that ends in one shows that its row is data, and no header or title.
  std::vector<std::string> media_extensions;
  // As iconv names it, or empty for UTF-8. A byte-order mark overrides it.
  std::string encoding;
};

struct ManifestRoot {
  // An entry's tag is the row's line, and its offset and size place it in the file. Its text is the
  // row's digest, or if `holds_rows` the row itself.
  Extent rows;
  Extent columns;
  io::Version version;
  uint64_t digest = 0;
  bool is_json = false;
  // For a file that is remote, or cannot be read by position as UTF-8.
  bool holds_rows = false;
  CsvDialect dialect;
  uint8_t unused_byte = 0;
  uint16_t unused = 0;
};

// Takes a manifest's rows in order, checks them in parallel, and writes their entries.
class RowWriter {
 public:
  // Called on several threads. It adds the names that the row has, or throws BadData.
  using Check =
      std::function<void(std::string_view row, uint64_t line, std::vector<std::string>& names)>;

  RowWriter(const ManifestText& text, IndexBuild& build, Check check);

  // The first `size` bytes of the text's rest are a row.
  void add(size_t size);
  // Checks the rows that wait.
  void flush();
  // Sets the rows, their digest and `holds_rows`, and returns the names that the checks found.
  std::vector<std::string> finish(ManifestRoot& root);
  [[nodiscard]] uint64_t size() const { return entries_.size() + waiting_.size(); }

 private:
  struct Waiting {
    Entry entry;
    size_t start = 0;
    uint64_t digest = 0;
  };

  const ManifestText* text_;
  Crew* crew_;
  Check check_;
  EntryWriter entries_;
  std::string waiting_text_;
  std::vector<Waiting> waiting_;
  std::vector<std::string> names_;
  uint64_t digest_ = 0;
};

// What an entry keeps of a row, to tell later whether the file still holds it.
std::string row_fingerprint(uint64_t row_digest);
// Adds `name` unless it is there, or kMostColumns are.
void note_column(std::string_view name, std::vector<std::string>& names);

// Leaves `version` to the caller.
ManifestRoot index_manifest(const io::Object& file, const ManifestOptions& options,
                            IndexBuild& build);

}  // namespace feedline::dataset
