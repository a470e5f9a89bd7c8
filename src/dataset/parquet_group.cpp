#include "dataset/parquet_group.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <utility>

#include "base/error.h"

namespace feedline::dataset {

ParquetRanges::ParquetRanges(const ArrowArray& array, size_t limit) {
  if (array.count == 0) return;
  const size_t width = array.wide ? sizeof(uint64_t) : sizeof(uint32_t);
  const size_t end = array.first + array.count;
  if (array.offsets.size() / width <= end ||
      (!array.validity.empty() && array.validity.size() * 8 < end)) {
    throw BadData("an array is shorter than its length");
  }
  offsets_.resize(array.count + 1);
  for (size_t item = 0; item <= array.count; ++item) {
    const uint8_t* const stored = array.offsets.data() + ((array.first + item) * width);
    if (array.wide) {
      std::memcpy(&offsets_[item], stored, sizeof(uint64_t));
    } else {
      uint32_t narrow = 0;
      std::memcpy(&narrow, stored, sizeof narrow);
      offsets_[item] = narrow;
    }
  }
  if (!std::ranges::is_sorted(offsets_) || offsets_.back() > limit) {
    throw BadData("an array's offsets are out of order");
  }
  valid_.assign(array.count, true);
  if (array.validity.empty()) return;
  for (size_t bit = array.first; bit < end; ++bit) {
    valid_[bit - array.first] = ((array.validity[bit / 8] >> (bit % 8)) & 1) != 0;
  }
}

std::optional<ParquetRanges::Range> ParquetRanges::at(size_t item) const {
  if (item >= valid_.size() || !valid_[item]) return std::nullopt;
  return Range{offsets_[item], offsets_[item + 1]};
}

ParquetStrings::ParquetStrings(const ArrowArray& array) : ranges_(array, array.data.size()) {
  const auto [begin, end] = ranges_.all();
  if (end > begin) data_ = Buffer::copy_of(array.data.subspan(begin, end - begin));
}

std::optional<Bytes> ParquetStrings::at(size_t item) const {
  const auto range = ranges_.at(item);
  if (!range) return std::nullopt;
  return data_.bytes().subspan(range->begin - ranges_.all().begin, range->end - range->begin);
}

void ParquetGroup::add(size_t rows, std::vector<ParquetColumn> columns) {
  for (const ParquetColumn& column : columns) {
    held_bytes_ += column.values.held_bytes() + column.paths.held_bytes() +
                   (column.lists ? column.lists->held_bytes() : 0);
  }
  pieces_.push_back(std::move(columns));
  starts_.push_back(starts_.back() + rows);
}

ParquetGroup::Row ParquetGroup::row(size_t number) const {
  if (number >= rows()) throw std::logic_error("a row group was delivered short");
  const auto start = std::ranges::upper_bound(starts_, number) - 1;
  return {&pieces_[static_cast<size_t>(start - starts_.begin())], number - *start};
}

}  // namespace feedline::dataset
