#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dataset/index_file.h"

namespace feedline::dataset {

// A row of a table in an index: 20 bytes and its text. Each table says what the numbers mean.
struct Entry {
  uint64_t offset = 0;
  uint32_t size = 0;
  uint32_t tag = 0;
  std::string_view text;
};

// A run of entries that lie together. A table is an array of these, so its parts can be written at
// once and in any order, with one chunk of each in memory.
struct EntryChunk {
  uint64_t first = 0;
  uint64_t count = 0;
  Extent bytes;
};
using TablePart = std::vector<EntryChunk>;

// Writes one part of a table.
class EntryWriter {
 public:
  explicit EntryWriter(IndexWriter& index) : index_(&index) {}

  // The text may have up to 1 GiB.
  void add(const Entry& entry);
  [[nodiscard]] uint64_t size() const { return size_; }
  TablePart finish();
  // For a table of this part alone.
  Extent finish_table();

 private:
  void flush();

  IndexWriter* index_;
  uint64_t size_ = 0;
  std::string numbers_;
  std::string text_;
  TablePart chunks_;
};

Extent write_table(IndexWriter& index, std::span<const TablePart> parts);
Extent write_names(IndexWriter& index, std::span<const std::string> names);

// A table of an index, which must outlive it.
class Entries {
 public:
  Entries(const Index& index, Extent table)
      : index_(&index), chunks_(index.array<EntryChunk>(table)) {}

  [[nodiscard]] uint64_t size() const {
    return chunks_.empty() ? 0 : chunks_.back().first + chunks_.back().count;
  }
  [[nodiscard]] Entry operator[](uint64_t number) const;
  [[nodiscard]] std::vector<std::string> texts() const;

 private:
  const Index* index_;
  std::span<const EntryChunk> chunks_;
};

}  // namespace feedline::dataset
