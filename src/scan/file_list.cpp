#include "scan/file_list.h"

#include <utility>

#include "dataset/columns.h"
#include "dataset/video_cells.h"

namespace feedline::scan {
namespace {

class FileListReader final : public dataset::Reader {
 public:
  FileListReader(std::shared_ptr<const dataset::Source> list, std::vector<dataset::Column> columns)
      : list_(std::move(list)), columns_(std::move(columns)) {}

  [[nodiscard]] std::vector<dataset::Cell> read(uint64_t sample) override {
    const std::string path = list_->describe(sample);
    std::vector<dataset::Cell> cells;
    cells.reserve(columns_.size());
    for (const dataset::Column& column : columns_) {
      cells.push_back(column.media ? dataset::unread_file(path)
                                   : dataset::text_cell(dataset::Cell::Type::kString, path));
    }
    return cells;
  }

 private:
  std::shared_ptr<const dataset::Source> list_;
  std::vector<dataset::Column> columns_;
};

class FileList final : public dataset::Source {
 public:
  explicit FileList(std::vector<std::string> paths) : paths_(std::move(paths)) {}

  [[nodiscard]] uint64_t size() const override { return paths_.size(); }
  [[nodiscard]] std::string describe(uint64_t sample) const override { return paths_[sample]; }
  [[nodiscard]] std::unique_ptr<dataset::Reader> select(const std::vector<dataset::Column>& columns,
                                                        uint64_t /*places*/) const override {
    return std::make_unique<FileListReader>(shared_from_this(), columns);
  }

 private:
  std::vector<std::string> paths_;
};

}  // namespace

std::shared_ptr<dataset::Source> file_list(std::vector<std::string> paths) {
  return std::make_shared<FileList>(std::move(paths));
}

}  // namespace feedline::scan
