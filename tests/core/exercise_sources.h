#pragma once

#include <algorithm>
#include <cstdio>
#include <stdexcept>
#include <string>

#include "base/text.h"
#include "dataset/manifest_index.h"
#include "dataset/row_cells.h"
#include "dataset/shard_scan.h"
#include "io/gzip_cursors.h"
#include "scratch_folder.h"

namespace feedline {

class MemoryObject final : public io::Object {
 public:
  explicit MemoryObject(std::string content) : content_(std::move(content)) {}

  [[nodiscard]] const std::string& name() const override { return name_; }
  [[nodiscard]] uint64_t size() const override { return content_.size(); }
  [[nodiscard]] size_t read_at(uint64_t offset, std::span<uint8_t> into) const override {
    if (offset >= content_.size()) return 0;
    return content_.copy(reinterpret_cast<char*>(into.data()), into.size(), offset);
  }
  void expect(const io::Version& /*version*/) const override {}

 private:
  std::string name_ = "memory";
  std::string content_;
};

struct ScratchIndex {
  ScratchFolder folder;
  dataset::Crew crew;
  dataset::IndexWriter out{folder.path() / "part"};
  dataset::IndexBuild build{out, crew};

  std::shared_ptr<const dataset::Index> commit() {
    return out.commit(folder.path() / "index", 0, {}, crew);
  }
};

// Gives each block that looks like a header the right checksum, so that mutations get past it.
inline void mend_checksums(std::string& tar) {
  for (size_t at = 0; at + 512 <= tar.size(); at += 512) {
    if (tar[at + 155] != ' ') continue;
    tar.replace(at + 148, 8, 8, ' ');
    unsigned sum = 0;
    for (const uint8_t byte : bytes_of(tar).subspan(at, 512)) sum += byte;
    std::snprintf(&tar[at + 148], 7, "%06o", sum);
  }
}

// Indexes any bytes as a shard. BadData is allowed, but a sample that was indexed must be found
// again. Returns the number of samples.
inline uint64_t exercise_shard(std::string content) {
  using namespace dataset;
  mend_checksums(content);
  const MemoryObject file(std::move(content));
  ScratchIndex scratch;
  ScannedShard scanned;
  try {
    scanned = scan_shard(file, 0, 1024, scratch.build);
  } catch (const BadData&) {
    return 0;
  }
  const Extent table = write_table(scratch.out, {&scanned.samples, 1});
  const auto index = scratch.commit();
  const Entries samples(*index, table);
  io::GzipCursors cursors(1, 512);
  const auto fetch = [&](uint64_t offset, std::span<uint8_t> into) {
    std::optional<io::Checkpoint> from;
    for (const auto& each : index->array<ShardCheckpoint>(scanned.shard.checkpoints)) {
      if (each.inflated_offset > offset) break;
      from = {each.inflated_offset, each.stored_offset, each.bits, index->bytes(each.history)};
    }
    return scanned.shard.is_gzip != 0 ? cursors.read_at(file, 0, from, offset, into)
                                      : file.read_at(offset, into);
  };
  // Backwards, so that gzip starts from its checkpoints.
  for (uint64_t number = samples.size(); number-- > 0;) {
    const Entry entry = samples[number];
    io::Window window(fetch, entry.offset + (entry.size * kTarBlockBytes));
    TarWalker walker(window, file.name(), entry.offset);
    const TarMember* const member = walker.next();
    if (member == nullptr || sample_part(*member).value_or(MemberName{}).key != entry.text) {
      throw std::logic_error("an entry does not lead to its sample");
    }
  }
  return samples.size();
}

// Indexes any bytes as a manifest, and reads every column as data. Returns the number of rows that
// were read.
inline uint64_t exercise_manifest(const std::string& content) {
  using namespace dataset;
  const MemoryObject file(content);
  ScratchIndex scratch;
  ManifestRoot root;
  try {
    root = index_manifest(file, {{}, {}, {}, {".jpg"}, {}}, scratch.build);
  } catch (const BadData&) {
    return 0;
  }
  const auto index = scratch.commit();
  const Entries rows(*index, root.rows);
  const RowCells cells(file.name(), "/", Entries(*index, root.columns).texts(), root.is_json,
                       {{"*"}}, std::make_shared<store::Access>());
  uint64_t read = 0;
  for (uint64_t number = 0; number < rows.size(); ++number) {
    const Entry entry = rows[number];
    const std::string row =
        root.holds_rows ? std::string(entry.text) : content.substr(entry.offset, entry.size);
    try {
      read += (root.is_json ? cells.of_json(row, number) : cells.of_csv(row, root.dialect, number))
                  .size();
    } catch (const BadData&) {
      // Only a row of JSON may fail after it was indexed.
      if (!root.is_json) throw;
    }
  }
  return read;
}

}  // namespace feedline
