#include "dataset/entries.h"

#include <algorithm>
#include <cstring>

#include "base/text.h"

namespace feedline::dataset {
namespace {

constexpr size_t kChunkBytes = size_t{256} << 10;

// A chunk is an array of these, and then their texts.
struct StoredEntry {
  uint32_t offset_low;
  uint32_t offset_high;
  uint32_t size;
  uint32_t tag;
  uint32_t text_end;
};

}  // namespace

void EntryWriter::add(const Entry& entry) {
  text_ += entry.text;
  const StoredEntry stored{static_cast<uint32_t>(entry.offset),
                           static_cast<uint32_t>(entry.offset >> 32), entry.size, entry.tag,
                           static_cast<uint32_t>(text_.size())};
  numbers_ += text_of(bytes_of_value(stored));
  ++size_;
  if (numbers_.size() + text_.size() >= kChunkBytes) flush();
}

void EntryWriter::flush() {
  if (numbers_.empty()) return;
  const size_t count = numbers_.size() / sizeof(StoredEntry);
  numbers_ += text_;
  chunks_.push_back({0, count, index_->append(bytes_of(numbers_))});
  numbers_.clear();
  text_.clear();
}

TablePart EntryWriter::finish() {
  flush();
  return std::move(chunks_);
}

Extent EntryWriter::finish_table() {
  const TablePart part = finish();
  return write_table(*index_, {&part, 1});
}

Extent write_table(IndexWriter& index, std::span<const TablePart> parts) {
  TablePart chunks;
  uint64_t first = 0;
  for (const TablePart& part : parts) {
    for (const EntryChunk& chunk : part) {
      chunks.push_back({first, chunk.count, chunk.bytes});
      first += chunk.count;
    }
  }
  return index.append_array<EntryChunk>(chunks);
}

Extent write_names(IndexWriter& index, std::span<const std::string> names) {
  EntryWriter writer(index);
  for (const std::string& name : names) writer.add({.text = name});
  return writer.finish_table();
}

// The checksum held when the index was opened. The checks here are for what happens to it later.
Entry Entries::operator[](uint64_t number) const {
  const auto after = std::ranges::upper_bound(chunks_, number, {}, &EntryChunk::first);
  if (after != chunks_.begin()) {
    const EntryChunk chunk = after[-1];
    const auto stored = index_->array<StoredEntry>(chunk.bytes);
    const uint64_t place = number - chunk.first;
    if (place < chunk.count && chunk.count <= stored.size()) {
      const auto text = text_of(index_->bytes(chunk.bytes)).substr(chunk.count * sizeof stored[0]);
      const StoredEntry entry = stored[place];
      const uint32_t start = place == 0 ? 0 : stored[place - 1].text_end;
      if (start <= entry.text_end && entry.text_end <= text.size()) {
        return {(uint64_t{entry.offset_high} << 32) | entry.offset_low, entry.size, entry.tag,
                text.substr(start, entry.text_end - start)};
      }
    }
  }
  fail_as_damaged_index();
}

std::vector<std::string> Entries::texts() const {
  std::vector<std::string> texts;
  texts.reserve(size());
  for (uint64_t number = 0; number < size(); ++number) texts.emplace_back((*this)[number].text);
  return texts;
}

}  // namespace feedline::dataset
