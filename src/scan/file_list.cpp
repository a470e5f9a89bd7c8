#include "scan/file_list.h"

#include <algorithm>
#include <utility>

#include "dataset/columns.h"
#include "dataset/video_cells.h"
#include "store/access.h"
#include "store/location.h"

namespace feedline::scan {
namespace {

class FileList final : public dataset::Source {
 public:
  FileList(std::vector<std::string> paths, std::shared_ptr<store::Store> store)
      : paths_(std::move(paths)), store_(std::move(store)) {}

  [[nodiscard]] uint64_t size() const override { return paths_.size(); }
  [[nodiscard]] std::string describe(uint64_t sample) const override {
    return store::shown(paths_[sample]);
  }
  [[nodiscard]] std::unique_ptr<dataset::Reader> select(const std::vector<dataset::Column>& columns,
                                                        uint64_t places) const override;

 private:
  friend class FileListReader;

  std::vector<std::string> paths_;
  std::shared_ptr<store::Store> store_;
};

class FileListReader final : public dataset::Reader {
 public:
  FileListReader(const FileList& list, std::vector<dataset::Column> columns)
      : list_(list.shared_from_this(), &list),
        columns_(std::move(columns)),
        access_(std::make_shared<store::Access>(store::Home{list.store_, nullptr})) {}

  [[nodiscard]] std::vector<dataset::Cell> read(uint64_t sample) override {
    std::vector<dataset::Cell> cells;
    cells.reserve(columns_.size());
    for (const dataset::Column& column : columns_) {
      cells.push_back(
          column.media ? dataset::video_cell(*access_, {list_->paths_[sample], {}})
                       : dataset::text_cell(dataset::Cell::Type::kString, list_->describe(sample)));
    }
    return cells;
  }

  [[nodiscard]] dataset::Distance distance() const override {
    const auto is_far = [](const std::string& path) { return store::is_remote(path); };
    return {std::ranges::any_of(list_->paths_, is_far) ? access_->store().settings().concurrency
                                                       : 0};
  }

  void cancel() override { access_->cancel(); }

 private:
  std::shared_ptr<const FileList> list_;
  std::vector<dataset::Column> columns_;
  std::shared_ptr<store::Access> access_;
};

std::unique_ptr<dataset::Reader> FileList::select(const std::vector<dataset::Column>& columns,
                                                  uint64_t /*places*/) const {
  return std::make_unique<FileListReader>(*this, columns);
}

}  // namespace

std::shared_ptr<dataset::Source> file_list(std::vector<std::string> paths,
                                           std::shared_ptr<store::Store> store) {
  return std::make_shared<FileList>(std::move(paths), std::move(store));
}

}  // namespace feedline::scan
