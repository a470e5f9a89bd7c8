#include "dataset/parquet.h"

#include <algorithm>
#include <stdexcept>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "dataset/columns.h"

namespace feedline::dataset {
namespace {

struct ParquetPlace {
  const ParquetFile* file;
  uint64_t file_row;
  uint64_t group;
  uint64_t group_row;
  uint64_t group_rows;
};

std::string folder_of(const std::string& file) {
  const size_t query =
      store::is_remote(file) && !store::is_s3(file) ? file.find('?') : std::string::npos;
  return file.substr(0, file.rfind('/', query) + 1);
}

Cell parquet_item(const ParquetColumn& column, size_t item, std::optional<Reading> reading,
                  const ParquetFile& file, const std::string& column_name,
                  const store::Access& access) {
  const std::optional<Bytes> path = column.paths.at(item);
  const bool has_path = path && !path->empty();
  if (const std::optional<Bytes> value = column.values.at(item)) {
    Cell cell{column.type, Buffer::copy_of(*value), {}, {}};
    const std::string_view text = text_of(*value);
    if (column.type == Cell::Type::kBytes) {
      cell.origin = has_path ? std::string(text_of(*path)) : "column " + column_name;
    } else if (column.type == Cell::Type::kJson &&
               (text == "NaN" || text == "Infinity" || text == "-Infinity")) {
      cell.type = Cell::Type::kUntyped;
    }
    return cell;
  }
  if (!has_path) return {};
  if (reading) {
    return file_cell_from(access, folder_of(file.path), text_of(*path), *reading,
                          "A relative path starts at the Parquet file's folder");
  }
  return {Cell::Type::kString, Buffer::copy_of(*path), {}, {}};
}

Cell parquet_cell(const ParquetPick& pick, ParquetGroup::Row row, const Column& wanted,
                  const ParquetFile& file, const store::Access& access) {
  Cell list{Cell::Type::kList, {}, {}, {}};
  for (const ParquetPick::Part& part : pick.parts) {
    const ParquetColumn& column = row.columns->at(part.column);
    const auto range =
        column.lists ? column.lists->at(row.index) : ParquetRanges::Range{row.index, row.index + 1};
    if (!range) continue;
    std::optional<Reading> reading;
    if (wanted.media) reading = reading_of(wanted, pick.all || column.lists);
    for (size_t item = range->begin; item < range->end; ++item) {
      Cell cell = parquet_item(column, item, reading, file, part.name, access);
      if (cell.type == Cell::Type::kNull) continue;
      if (!pick.all && !column.lists) return cell;
      list.items.push_back(std::move(cell));
    }
    if (!pick.all && column.lists) return list;
  }
  return pick.all ? std::move(list) : Cell{};
}

class ParquetSource final : public Source {
 public:
  ParquetSource(std::vector<ParquetFile> files, Locality locality, uint64_t cache_bytes,
                StartParquetDecoding start, store::Home home, Distance distance)
      : files_(std::move(files)),
        locality_(locality),
        cache_bytes_(cache_bytes),
        start_(std::move(start)),
        home_(std::move(home)),
        distance_(distance) {
    for (const ParquetFile& file : files_) {
      file_starts_.push_back(group_starts_.back());
      for (const uint64_t rows : file.group_rows) {
        group_starts_.push_back(group_starts_.back() + rows);
      }
    }
    if (group_starts_.back() == 0) throw std::logic_error("a source needs a sample");
  }

  [[nodiscard]] uint64_t size() const override { return group_starts_.back(); }
  [[nodiscard]] Locality locality() const override { return locality_; }
  [[nodiscard]] std::string describe(uint64_t sample) const override {
    const ParquetPlace place = find(sample);
    return store::shown(place.file->path) + ", row " + std::to_string(place.file_row);
  }
  [[nodiscard]] std::unique_ptr<Reader> select(const std::vector<Column>& columns,
                                               uint64_t places) const override;

  [[nodiscard]] ParquetPlace find(uint64_t sample) const {
    const auto file = std::ranges::upper_bound(file_starts_, sample) - 1;
    const auto group = std::ranges::upper_bound(group_starts_, sample) - 1;
    return {&files_[static_cast<size_t>(file - file_starts_.begin())], sample - *file,
            static_cast<uint64_t>(group - group_starts_.begin()), sample - *group,
            group[1] - *group};
  }

 private:
  friend class ParquetReader;

  std::vector<ParquetFile> files_;
  Locality locality_;
  uint64_t cache_bytes_;
  StartParquetDecoding start_;
  store::Home home_;
  Distance distance_;
  std::vector<uint64_t> file_starts_;
  std::vector<uint64_t> group_starts_{0};
};

class ParquetReader final : public Reader {
 public:
  ParquetReader(const ParquetSource& source, std::vector<Column> columns, uint64_t places)
      : source_(source.shared_from_this(), &source),
        columns_(std::move(columns)),
        cache_(
            ParquetCache::make({places, source.cache_bytes_, source.locality_.place_bytes == 0})),
        reads_ahead_(places == 1) {
    try {
      picks_ = source.start_(columns_, places, cache_, access_);
    } catch (...) {
      cache_->close();
      throw;
    }
    decodes_ = std::ranges::any_of(picks_, [](const auto& pick) { return !pick.parts.empty(); });
  }
  ~ParquetReader() override { ParquetReader::cancel(); }

  std::vector<Cell> read(uint64_t sample) override {
    const ParquetPlace place = source_->find(sample);
    std::shared_ptr<const ParquetGroup> group;
    ParquetGroup::Row row{};
    if (decodes_) {
      group = cache_->get(place.group, place.group_row, place.group_rows);
      row = group->row(place.group_row);
      // At a single place, every thread would wait for the next group at once.
      const uint64_t left = place.group_rows - place.group_row;
      if (reads_ahead_ && place.group_row == place.group_rows / 4 &&
          sample + left < source_->size()) {
        cache_->read_ahead(place.group + 1);
      }
    }
    std::vector<Cell> cells;
    cells.reserve(columns_.size());
    for (size_t at = 0; at < columns_.size(); ++at) {
      Cell& cell =
          cells.emplace_back(parquet_cell(picks_.at(at), row, columns_[at], *place.file, *access_));
      if (cell.type == Cell::Type::kNull && columns_[at].name == kKeyColumn) {
        cell =
            text_cell(Cell::Type::kString, place.file->name + ":" + std::to_string(place.file_row));
      }
    }
    return cells;
  }

  [[nodiscard]] Distance distance() const override {
    return decodes_ ? source_->distance_ : Distance{};
  }

  void cancel() override {
    cache_->close();
    access_->cancel();
  }

 private:
  std::shared_ptr<const ParquetSource> source_;
  std::vector<Column> columns_;
  std::shared_ptr<store::Access> access_ = std::make_shared<store::Access>(source_->home_);
  std::shared_ptr<ParquetCache> cache_;
  std::vector<ParquetPick> picks_;
  bool reads_ahead_;
  bool decodes_ = false;
};

std::unique_ptr<Reader> ParquetSource::select(const std::vector<Column>& columns,
                                              uint64_t places) const {
  return std::make_unique<ParquetReader>(*this, columns, std::max<uint64_t>(places, 1));
}

}  // namespace

std::shared_ptr<Source> parquet_source(std::vector<ParquetFile> files, Locality locality,
                                       uint64_t cache_bytes, StartParquetDecoding start,
                                       store::Home home, Distance distance) {
  return std::make_shared<ParquetSource>(std::move(files), locality, cache_bytes, std::move(start),
                                         std::move(home), distance);
}

}  // namespace feedline::dataset
