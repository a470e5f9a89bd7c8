#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/buffer.h"
#include "dataset/source.h"

namespace feedline::dataset {

// A borrowed array of strings or lists, in Arrow's layout.
struct ArrowArray {
  size_t count = 0;
  // Where the array starts within `validity` and `offsets`.
  size_t first = 0;
  // A bit for each item. Empty if none is null.
  Bytes validity;
  Bytes offsets;
  // Whether an offset has 64 bits, or 32.
  bool wide = false;
  // Empty for lists.
  Bytes data;
};

// For each item, a range of something else, or null. Items past the end are null.
class ParquetRanges {
 public:
  struct Range {
    size_t begin;
    size_t end;
  };

  ParquetRanges() = default;
  // Throws BadData unless the ranges are in order, and end by `limit`.
  ParquetRanges(const ArrowArray& array, size_t limit);

  [[nodiscard]] std::optional<Range> at(size_t item) const;
  [[nodiscard]] Range all() const { return {offsets_.front(), offsets_.back()}; }
  [[nodiscard]] size_t held_bytes() const { return offsets_.size() * sizeof(size_t); }

 private:
  std::vector<size_t> offsets_{0};
  std::vector<bool> valid_;
};

class ParquetStrings {
 public:
  ParquetStrings() = default;
  explicit ParquetStrings(const ArrowArray& array);

  [[nodiscard]] std::optional<Bytes> at(size_t item) const;
  [[nodiscard]] size_t held_bytes() const { return ranges_.held_bytes() + data_.size(); }

 private:
  ParquetRanges ranges_;
  Buffer data_;
};

// Some rows of a column. A row is one item or, with `lists`, a range of them.
struct ParquetColumn {
  Cell::Type type = Cell::Type::kNull;
  ParquetStrings values;
  // The files that stand in for null values.
  ParquetStrings paths;
  std::optional<ParquetRanges> lists;
};

// The wanted columns of a row group. It comes in pieces, so that it is never held twice.
class ParquetGroup {
 public:
  struct Row {
    const std::vector<ParquetColumn>* columns;
    size_t index;
  };

  ParquetGroup() = default;
  ParquetGroup(ParquetGroup&&) = default;
  ParquetGroup& operator=(ParquetGroup&&) = default;

  void add(size_t rows, std::vector<ParquetColumn> columns);

  [[nodiscard]] size_t rows() const { return starts_.back(); }
  [[nodiscard]] size_t held_bytes() const { return held_bytes_; }
  [[nodiscard]] Row row(size_t number) const;

 private:
  std::vector<std::vector<ParquetColumn>> pieces_;
  std::vector<size_t> starts_{0};
  size_t held_bytes_ = 0;
};

}  // namespace feedline::dataset
