#include "dataset/folder.h"

#include <algorithm>
#include <array>

#include "base/digest.h"
#include "base/text.h"
#include "dataset/columns.h"
#include "dataset/folder_index.h"

namespace feedline::dataset {
namespace {

enum class FolderColumn : uint8_t { kFile, kVideo, kPath, kLabel, kKey };

std::vector<std::string> folder_columns() {
  return {"file", "label", kKeyColumn};
}

class FolderSource final : public Source {
 public:
  FolderSource(std::string root, std::shared_ptr<const Index> index, Extent samples,
               store::Home home)
      : root_(std::move(root)),
        name_(store::shown(root_)),
        home_(std::move(home)),
        index_(std::move(index)),
        samples_(*index_, samples) {}

  [[nodiscard]] uint64_t size() const override { return samples_.size(); }

  [[nodiscard]] std::string describe(uint64_t sample) const override {
    try {
      return name_ + std::string(samples_[sample].text);
    } catch (const BadData&) {
      return name_ + ", sample " + std::to_string(sample);
    }
  }

  [[nodiscard]] std::unique_ptr<Reader> select(const std::vector<Column>& columns,
                                               uint64_t places) const override;

  [[nodiscard]] const store::Home& home() const { return home_; }
  [[nodiscard]] bool is_remote() const { return store::is_remote(root_); }

  [[nodiscard]] Cell cell(const store::Access& access, uint64_t sample, FolderColumn column) const {
    const Entry entry = samples_[sample];
    if (column == FolderColumn::kKey) return text_cell(Cell::Type::kString, entry.text);
    if (column == FolderColumn::kLabel)
      return text_cell(Cell::Type::kJson, std::to_string(entry.tag));
    const std::string path = store::joined(root_, entry.text);
    if (column == FolderColumn::kPath) return text_cell(Cell::Type::kString, store::shown(path));
    return file_cell(access, {path, {.tag = entry.offset}},
                     column == FolderColumn::kVideo ? Reading::kVideo : Reading::kWhole);
  }

 private:
  std::string root_;
  std::string name_;
  store::Home home_;
  std::shared_ptr<const Index> index_;
  Entries samples_;
};

class FolderReader final : public Reader {
 public:
  struct Choice {
    FolderColumn column;
    bool as_list;
  };

  FolderReader(std::shared_ptr<const FolderSource> source, std::vector<Choice> choices)
      : source_(std::move(source)),
        choices_(std::move(choices)),
        access_(std::make_shared<store::Access>(source_->home())) {}

  [[nodiscard]] std::vector<Cell> read(uint64_t sample) override {
    std::vector<Cell> cells(choices_.size());
    for (size_t number = 0; number < cells.size(); ++number) {
      const auto [column, as_list] = choices_[number];
      if (as_list) cells[number].type = Cell::Type::kList;
      (as_list ? cells[number].items.emplace_back() : cells[number]) =
          source_->cell(*access_, sample, column);
    }
    return cells;
  }

  [[nodiscard]] Distance distance() const override {
    const bool reads_files = std::ranges::any_of(choices_, [](const Choice& each) {
      return each.column == FolderColumn::kFile || each.column == FolderColumn::kVideo;
    });
    return {reads_files && source_->is_remote() ? access_->store().settings().concurrency : 0};
  }

  void cancel() override { access_->cancel(); }

 private:
  std::shared_ptr<const FolderSource> source_;
  std::vector<Choice> choices_;
  std::shared_ptr<store::Access> access_;
};

std::unique_ptr<Reader> FolderSource::select(const std::vector<Column>& columns,
                                             uint64_t /*places*/) const {
  std::vector<FolderReader::Choice> choices;
  for (const Column& column : columns) {
    const Selector selector(column);
    const size_t file = selector.rank("file").value_or(SIZE_MAX);
    const size_t label = selector.rank("label").value_or(SIZE_MAX);
    if (!selector.is_key() && std::min(file, label) == SIZE_MAX) {
      throw BadData(no_such_column(name_, column.name, folder_columns()));
    }
    FolderColumn chosen = file <= label ? FolderColumn::kPath : FolderColumn::kLabel;
    if (selector.is_key()) chosen = FolderColumn::kKey;
    if (column.media && chosen != FolderColumn::kPath) {
      throw BadData("The column " + in_quotes(column.name) + " of " + name_ +
                    " holds no media. Use 'file'");
    }
    if (column.media) chosen = column.video ? FolderColumn::kVideo : FolderColumn::kFile;
    choices.push_back({chosen, selector.is_pattern() && !column.video});
  }
  return std::make_unique<FolderReader>(
      std::static_pointer_cast<const FolderSource>(shared_from_this()), std::move(choices));
}

std::vector<std::string> folder_warnings(const std::string& root, const FolderRoot& found,
                                         const Entries& classes) {
  std::vector<std::string> warnings;
  if (found.loose_files > 0) {
    warnings.push_back(root + " has class folders, so the files that lie directly in it (" +
                       std::to_string(found.loose_files) + ") are left out");
  }
  std::vector<std::string> empty;
  for (uint64_t label = 0; label < classes.size(); ++label) {
    if (classes[label].offset == 0) empty.emplace_back(classes[label].text);
  }
  if (!empty.empty()) {
    warnings.push_back("These folders of " + root +
                       " hold no sample, and still take a label each: " + listed(empty));
  }
  return warnings;
}

}  // namespace

IndexedSource open_folder(std::string root, const FolderOptions& options,
                          const std::shared_ptr<store::Store>& store, const std::string& cache,
                          Crew& crew) {
  if (!root.ends_with('/')) root += '/';
  std::vector<std::string> key = options.extensions;
  if (options.frame_folders) key.emplace_back("frame folders");
  key.push_back(root);
  const bool is_remote = store::is_remote(root);
  const auto index_anew = [&](IndexBuild& build) {
    const auto access = indexing_access(store, crew);
    return build.out().append_value(index_folder(root, options, *access, build));
  };
  const auto [index, extent] =
      cached_index(cache, "folder", key, crew, index_anew,
                   is_remote ? Reuse::kOnlyIfJustBuilt : Reuse::kWhileFresh);
  const auto& found = index->value<FolderRoot>(extent);
  const Entries classes(*index, found.classes);
  const store::Home home = is_remote ? store::Home::of(store, digest(bytes_of(root), found.digest))
                                     : store::Home{store, nullptr};
  return {std::make_shared<FolderSource>(root, index, found.samples, home), found.digest,
          folder_columns(), classes.texts(), folder_warnings(store::shown(root), found, classes)};
}

}  // namespace feedline::dataset
