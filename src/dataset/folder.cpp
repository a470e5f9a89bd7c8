#include "dataset/folder.h"

#include <algorithm>
#include <array>

#include "dataset/columns.h"
#include "dataset/folder_index.h"
#include "dataset/text.h"

namespace feedline::dataset {
namespace {

enum class FolderColumn : uint8_t { kFile, kVideo, kPath, kLabel, kKey };

std::vector<std::string> folder_columns() {
  return {"file", "label", kKeyColumn};
}

class FolderSource final : public Source {
 public:
  FolderSource(std::string root, std::shared_ptr<const Index> index, Extent samples)
      : root_(std::move(root)), index_(std::move(index)), samples_(*index_, samples) {}

  [[nodiscard]] uint64_t size() const override { return samples_.size(); }

  [[nodiscard]] std::string describe(uint64_t sample) const override {
    try {
      return root_ + std::string(samples_[sample].text);
    } catch (const BadData&) {
      return root_ + ", sample " + std::to_string(sample);
    }
  }

  [[nodiscard]] std::unique_ptr<Reader> select(const std::vector<Column>& columns,
                                               uint64_t places) const override;

  [[nodiscard]] Cell cell(uint64_t sample, FolderColumn column) const {
    const Entry entry = samples_[sample];
    if (column == FolderColumn::kKey) return text_cell(Cell::Type::kString, entry.text);
    if (column == FolderColumn::kLabel)
      return text_cell(Cell::Type::kJson, std::to_string(entry.tag));
    const std::string path = root_ + std::string(entry.text);
    if (column == FolderColumn::kPath) return text_cell(Cell::Type::kString, path);
    return file_cell(path, column == FolderColumn::kVideo ? Reading::kVideo : Reading::kWhole);
  }

 private:
  std::string root_;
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
      : source_(std::move(source)), choices_(std::move(choices)) {}

  [[nodiscard]] std::vector<Cell> read(uint64_t sample) override {
    std::vector<Cell> cells(choices_.size());
    for (size_t number = 0; number < cells.size(); ++number) {
      const auto [column, as_list] = choices_[number];
      if (as_list) cells[number].type = Cell::Type::kList;
      (as_list ? cells[number].items.emplace_back() : cells[number]) =
          source_->cell(sample, column);
    }
    return cells;
  }

 private:
  std::shared_ptr<const FolderSource> source_;
  std::vector<Choice> choices_;
};

std::unique_ptr<Reader> FolderSource::select(const std::vector<Column>& columns,
                                             uint64_t /*places*/) const {
  std::vector<FolderReader::Choice> choices;
  for (const Column& column : columns) {
    const Selector selector(column);
    const size_t file = selector.rank("file").value_or(SIZE_MAX);
    const size_t label = selector.rank("label").value_or(SIZE_MAX);
    if (!selector.is_key() && std::min(file, label) == SIZE_MAX) {
      throw BadData(no_such_column(root_, column.name, folder_columns()));
    }
    FolderColumn chosen = file <= label ? FolderColumn::kPath : FolderColumn::kLabel;
    if (selector.is_key()) chosen = FolderColumn::kKey;
    if (column.media && chosen != FolderColumn::kPath) {
      throw BadData("The column " + in_quotes(column.name) + " of " + root_ +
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

IndexedSource open_folder(std::string root, const FolderOptions& options, const std::string& cache,
                          Crew& crew) {
  if (!root.ends_with('/')) root += '/';
  std::vector<std::string> key = options.extensions;
  if (options.frame_folders) key.emplace_back("frame folders");
  key.push_back(root);
  const auto [index, extent] = cached_index(cache, "folder", key, crew, [&](IndexBuild& build) {
    return build.out().append_value(index_folder(root, options, build));
  });
  const auto& found = index->value<FolderRoot>(extent);
  const Entries classes(*index, found.classes);
  return {std::make_shared<FolderSource>(root, index, found.samples), found.digest,
          folder_columns(), classes.texts(), folder_warnings(root, found, classes)};
}

}  // namespace feedline::dataset
