#include "dataset/manifest.h"

#include <algorithm>

#include "base/digest.h"
#include "base/text.h"
#include "dataset/row_cells.h"

namespace feedline::dataset {
namespace {

class Manifest final : public Source {
 public:
  Manifest(std::string path, std::string media_root, const CachedIndex& cached,
           const std::shared_ptr<store::Store>& store)
      : path_(std::move(path)),
        media_root_(std::move(media_root)),
        index_(cached.index),
        root_(index_->value<ManifestRoot>(cached.root)),
        rows_(*index_, root_.rows),
        home_(store::Home::of(store, digest(bytes_of(media_root_), root_.digest))) {}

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
  [[nodiscard]] std::unique_ptr<Reader> reader(const std::vector<Column>& columns,
                                               bool is_far) const;
  [[nodiscard]] bool names_urls(const std::vector<Column>& columns) const;

  // As it is shown. A remote manifest is not read again.
  std::string path_;
  std::string media_root_;
  std::shared_ptr<const Index> index_;
  ManifestRoot root_;
  Entries rows_;
  store::Home home_;
};

class ManifestReader final : public Reader {
 public:
  // `file` is null if the index holds the rows.
  ManifestReader(std::shared_ptr<const Manifest> source, std::unique_ptr<io::Object> file,
                 RowCells cells, std::shared_ptr<store::Access> access, bool is_far)
      : source_(std::move(source)),
        file_(std::move(file)),
        cells_(std::move(cells)),
        access_(std::move(access)),
        is_far_(is_far) {}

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

  [[nodiscard]] Distance distance() const override {
    return {is_far_ ? access_->store().settings().concurrency : 0};
  }

  void cancel() override { access_->cancel(); }

 private:
  std::shared_ptr<const Manifest> source_;
  std::unique_ptr<io::Object> file_;
  RowCells cells_;
  std::shared_ptr<store::Access> access_;
  bool is_far_;
};

std::unique_ptr<Reader> Manifest::select(const std::vector<Column>& columns,
                                         uint64_t /*places*/) const {
  return reader(columns, names_urls(columns));
}

std::unique_ptr<Reader> Manifest::reader(const std::vector<Column>& columns, bool is_far) const {
  auto access = std::make_shared<store::Access>(home_);
  RowCells cells(path_, media_root_, names(), root_.is_json, columns, access);
  return std::make_unique<ManifestReader>(
      std::static_pointer_cast<const Manifest>(shared_from_this()),
      root_.holds_rows ? nullptr : io::open_object(path_), std::move(cells), std::move(access),
      is_far);
}

// Of a path, or of the JSON text of a list of them.
bool holds_url(const Cell& cell) {
  const std::string_view text = cell.text();
  const std::string start =
      lower_case(text.substr(std::min(text.find_first_not_of("[\" \t\r\n"), text.size()), 6));
  return start.starts_with("s3:") || start.starts_with("http:") || start == "https:" ||
         std::ranges::any_of(cell.items, holds_url);
}

// Judged by a few rows. A wrong guess only costs speed.
bool Manifest::names_urls(const std::vector<Column>& columns) const {
  constexpr uint64_t kProbedRows = 32;
  std::vector<Column> paths;
  for (const Column& column : columns) {
    if (column.media) paths.push_back({column.name});
  }
  if (paths.empty() || store::is_remote(media_root_)) return !paths.empty();
  const std::unique_ptr<Reader> texts = reader(paths, false);
  for (uint64_t row = 0; row < size(); row += 1 + (size() / kProbedRows)) {
    try {
      if (std::ranges::any_of(texts->read(row), holds_url)) return true;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it fails again as a sample.
    }
  }
  return false;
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
                            const ManifestOptions& options,
                            const std::shared_ptr<store::Store>& store, const std::string& cache,
                            Crew& crew) {
  if (!root.ends_with('/')) root += '/';
  const auto access = indexing_access(store, crew);
  const bool is_remote = store::is_remote(path);
  const store::Stamped object{path, is_remote ? access->stamp(path) : store::Stamp{}};
  const auto index_anew = [&](IndexBuild& build) {
    const io::Version version = is_remote ? store::version_of(object.stamp) : build.watch(path);
    const auto file = access->open(object, {.blocks_ahead = 16});
    ManifestRoot found = index_manifest(*file, options, build);
    file->expect(version);
    found.version = version;
    return build.out().append_value(found);
  };
  const std::vector<std::string> key =
      manifest_key(is_remote ? store::identity_of(object) : path, options);
  const Reuse reuse =
      is_remote && object.stamp.tag == 0 ? Reuse::kOnlyIfJustBuilt : Reuse::kWhileFresh;
  const auto source = std::make_shared<Manifest>(
      store::shown(path), std::move(root),
      cached_index(cache, "manifest", key, crew, index_anew, reuse), store);
  std::vector<std::string> columns = source->names();
  std::erase(columns, "");
  columns.emplace_back(kKeyColumn);
  return {source, source->root().digest, std::move(columns), {}, {}};
}

}  // namespace feedline::dataset
