#include "dataset/manifest.h"

#include "base/digest.h"
#include "dataset/row_cells.h"
#include "dataset/text.h"

namespace feedline::dataset {
namespace {

class Manifest final : public Source {
 public:
  Manifest(std::string path, std::string media_root, const CachedIndex& cached)
      : path_(std::move(path)),
        media_root_(std::move(media_root)),
        index_(cached.index),
        root_(index_->value<ManifestRoot>(cached.root)),
        rows_(*index_, root_.rows) {}

  [[nodiscard]] uint64_t size() const override { return rows_.size(); }

  [[nodiscard]] std::string describe(uint64_t sample) const override {
    try {
      const uint32_t line = rows_[sample].tag;
      const bool shares_line = (sample > 0 && rows_[sample - 1].tag == line) ||
                               (sample + 1 < size() && rows_[sample + 1].tag == line);
      return path_ + ", line " + std::to_string(line) +
             (shares_line ? ", item " + std::to_string(sample) : "");
    } catch (const BadData&) {
      return path_ + ", sample " + std::to_string(sample);
    }
  }

  [[nodiscard]] std::unique_ptr<Reader> select(const std::vector<Column>& columns,
                                               uint64_t places) const override;

  [[nodiscard]] const ManifestRoot& root() const { return root_; }
  [[nodiscard]] Entry row(uint64_t sample) const { return rows_[sample]; }
  [[nodiscard]] std::vector<std::string> names() const {
    return Entries(*index_, root_.columns).texts();
  }

 private:
  std::string path_;
  std::string media_root_;
  std::shared_ptr<const Index> index_;
  ManifestRoot root_;
  Entries rows_;
};

class ManifestReader final : public Reader {
 public:
  // `file` is null if the index holds the rows.
  ManifestReader(std::shared_ptr<const Manifest> source, std::unique_ptr<io::Object> file,
                 RowCells cells)
      : source_(std::move(source)), file_(std::move(file)), cells_(std::move(cells)) {}

  [[nodiscard]] std::vector<Cell> read(uint64_t sample) override {
    const ManifestRoot& root = source_->root();
    const Entry entry = source_->row(sample);
    std::string_view row = entry.text;
    Buffer stored;
    if (file_) {
      stored = Buffer(entry.size);
      stored.shrink(file_->read_at(entry.offset, {stored.data(), stored.size()}));
      file_->expect(root.version);
      if (row_fingerprint(digest(stored.bytes())) != entry.text) io::fail_as_changed(file_->name());
      row = text_of(stored.bytes());
    }
    return root.is_json ? cells_.of_json(row, sample) : cells_.of_csv(row, root.dialect, sample);
  }

 private:
  std::shared_ptr<const Manifest> source_;
  std::unique_ptr<io::Object> file_;
  RowCells cells_;
};

std::unique_ptr<Reader> Manifest::select(const std::vector<Column>& columns,
                                         uint64_t /*places*/) const {
  RowCells cells(path_, media_root_, names(), root_.is_json, columns);
  return std::make_unique<ManifestReader>(
      std::static_pointer_cast<const Manifest>(shared_from_this()),
      root_.holds_rows ? nullptr : io::open_object(path_), std::move(cells));
}

std::vector<std::string> manifest_key(const std::string& path, const ManifestOptions& options) {
  std::vector<std::string> key = options.columns;
  key.push_back(options.delimiter ? std::string{*options.delimiter} : "");
  key.push_back(options.quotes ? std::to_string(static_cast<int>(*options.quotes)) : "");
  key.push_back(options.encoding);
  key.push_back(path);
  key.insert(key.end(), options.media_extensions.begin(), options.media_extensions.end());
  return key;
}

}  // namespace

IndexedSource open_manifest(const std::string& path, std::string root,
                            const ManifestOptions& options, const std::string& cache, Crew& crew) {
  if (!root.ends_with('/')) root += '/';
  const auto source = std::make_shared<Manifest>(
      path, std::move(root),
      cached_index(cache, "manifest", manifest_key(path, options), crew, [&](IndexBuild& build) {
        const io::Version version = build.watch(path);
        const auto file = io::open_object(path);
        ManifestRoot found = index_manifest(*file, options, build);
        file->expect(version);
        found.version = version;
        return build.out().append_value(found);
      }));
  std::vector<std::string> columns = source->names();
  std::erase(columns, "");
  columns.emplace_back(kKeyColumn);
  return {source, source->root().digest, std::move(columns), {}, {}};
}

}  // namespace feedline::dataset
