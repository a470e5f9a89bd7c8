#include "scan/sample_reader.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "dataset/columns.h"
#include "dataset/json.h"
#include "dataset/video_cells.h"
#include "io/url.h"

namespace feedline::scan {
namespace {

using dataset::Cell;

// Frames that were read for their check stay in memory up to this much for a sample.
constexpr uint64_t kMostKeptBytes = uint64_t{64} << 20;

void note_faults(Sample& sample, const auto& read) {
  Fault fault;
  try {
    read();
    return;
  } catch (const StorageError& error) {
    fault = {error.what(), true};
  } catch (const dataset::MissingColumn&) {
    return;
  } catch (const BadData& error) {
    fault = {error.what(), false};
  }
  if (std::ranges::count(sample.faults, fault) == 0) sample.faults.push_back(std::move(fault));
}

void flatten(Cell cell, std::vector<Cell>& files) {
  if (cell.type == Cell::Type::kList) {
    for (Cell& item : cell.items) flatten(std::move(item), files);
  } else if (cell.type != Cell::Type::kNull) {
    files.push_back(std::move(cell));
  }
}

// `origin` is the shard's path, a colon and the member's name, which is the key, a dot and this.
std::string column_of_member(const std::string& origin, const std::string& key) {
  const std::string start = ":" + key + ".";
  return lower_case(origin.substr(origin.rfind(start) + start.size()));
}

// It keeps a list in order for readers that sort names as text.
std::string stem_in_list(const std::string& stem, size_t place, size_t count) {
  return stem + (stem.empty() ? "" : ".") + zero_padded(place, count, 4);
}

}  // namespace

SampleReader::SampleReader(const dataset::Source& source, Layout layout, uint64_t places)
    : layout_(std::move(layout)), size_(source.size()) {
  std::vector<dataset::Column> columns{{dataset::kKeyColumn}};
  if (layout_.of_members) {
    columns.push_back({"*", true, true});
  } else {
    for (const std::string& name : layout_.media)
      media_.push_back(source.select({{name, true, true}}, places));
    for (const std::string& name : layout_.values) columns.push_back({name});
  }
  together_ = source.select(columns, places);
  if (!layout_.is_ragged) return;
  for (const dataset::Column& column : columns) singly_.push_back(source.select({column}, places));
}

bool SampleReader::is_far() const {
  const auto waits = [](const auto& reader) { return reader->distance().concurrency > 0; };
  return waits(together_) || std::ranges::any_of(media_, waits);
}

void SampleReader::cancel() const {
  together_->cancel();
  for (const auto& reader : singly_) reader->cancel();
  for (const auto& reader : media_) reader->cancel();
}

Sample SampleReader::begin(uint64_t number) const {
  Sample sample;
  sample.number = number;
  note_faults(sample, [&] { layout_.of_members ? read_members(sample) : read_values(sample); });
  return sample;
}

void SampleReader::read_members(Sample& sample) const {
  std::vector<Cell> cells = together_->read(sample.number);
  sample.key = cells[0].text();
  for (Cell& member : cells[1].items) {
    const std::string column = column_of_member(member.origin, sample.key);
    const auto is_ending = [&](const std::string& each) { return ("." + column).ends_with(each); };
    if (std::ranges::none_of(layout_.media, is_ending)) {
      sample.values.push_back({column, std::move(member)});
      continue;
    }
    const size_t dot = column.rfind('.');
    sample.media.push_back(std::make_shared<Medium>(
        std::move(member), column.substr(0, dot == std::string::npos ? 0 : dot),
        column.substr(dot + 1)));
  }
}

void SampleReader::read_values(Sample& sample) const {
  const auto take = [&](size_t place, Cell& cell) {
    if (place == 0) {
      sample.key = cell.text();
    } else {
      sample.values.push_back({layout_.values[place - 1], std::move(cell)});
    }
  };
  try {
    std::vector<Cell> cells = together_->read(sample.number);
    for (size_t place = 0; place < cells.size(); ++place) take(place, cells[place]);
  } catch (const BadData&) {
    if (singly_.empty()) throw;
    for (size_t place = 0; place < singly_.size(); ++place)
      note_faults(sample, [&] { take(place, singly_[place]->read(sample.number).front()); });
  }
}

bool SampleReader::lacks(const Sample& sample, const std::string& column) const {
  const Cell* const path = sample.value(column);
  if (path == nullptr) return std::ranges::count(layout_.values, column) > 0;
  return path->type != Cell::Type::kList && trimmed(path->text()).empty();
}

std::string SampleReader::extension_of(const std::string& origin) const {
  const std::string name = io::is_url(origin) ? origin.substr(0, origin.find('?')) : origin;
  const std::string extension = lower_case(name.substr(name.rfind('.') + 1));
  return std::ranges::count(layout_.extensions, extension) > 0 ? extension : "";
}

void SampleReader::add_media(Sample& sample) const {
  for (size_t column = 0; column < media_.size(); ++column) {
    if (lacks(sample, layout_.media[column])) continue;
    note_faults(sample, [&] {
      Cell cell = std::move(media_[column]->read(sample.number).front());
      const bool is_list = cell.type == Cell::Type::kList;
      std::vector<Cell> files;
      flatten(std::move(cell), files);
      const std::string& stem = layout_.stems.at(column);
      for (size_t place = 0; place < files.size(); ++place) {
        std::string extension = extension_of(files[place].origin);
        sample.media.push_back(std::make_shared<Medium>(
            std::move(files[place]), is_list ? stem_in_list(stem, place, files.size()) : stem,
            std::move(extension)));
      }
    });
  }
}

std::vector<std::string> SampleReader::paths_of(const Sample& sample) const {
  if (!layout_.root || !sample.faults.empty()) return {};
  std::vector<std::string> paths;
  for (const std::string& column : layout_.media) {
    if (lacks(sample, column)) continue;
    const Cell* const cell = sample.value(column);
    if (cell == nullptr || cell->type == Cell::Type::kList) return {};
    const std::string_view text = cell->text();
    if (cell->type != Cell::Type::kJson) {
      paths.emplace_back(text);
      continue;
    }
    if (!text.starts_with('[')) return {};
    for (const std::string_view item : dataset::json_items(text)) {
      if (!item.starts_with('"')) return {};
      paths.push_back(dataset::json_string(item));
    }
  }
  for (std::string& path : paths) {
    if (const std::string url(trimmed(path)); io::is_url(url)) {
      path = url;
    } else if (!path.starts_with('/')) {
      path.insert(0, *layout_.root);
    }
  }
  return paths;
}

void recognise(Sample& sample, Check check, int64_t most_pixels) {
  uint64_t kept_bytes = 0;
  for (const auto& medium : sample.media) {
    Cell& cell = medium->cell;
    try {
      if (cell.type == Cell::Type::kUnread) {
        const auto file = dataset::content_of(cell);
        if (!dataset::has_image_extension(cell.origin)) {
          std::array<uint8_t, 16> head{};
          if (!may_be_plain(Bytes(head).first(file->read_at(0, head)))) continue;
        }
        kept_bytes += file->size();
        if (check == Check::kHeaders || kept_bytes > kMostKeptBytes) {
          medium->header = plain_header(*file, check, most_pixels);
          continue;
        }
        cell = dataset::whole_cell(*file);
      }
      medium->header = plain_header(cell.bytes.bytes(), check, most_pixels);
    } catch (const Error&) {
      // Whoever looks at it next meets the same error, and words it.
      continue;
    }
  }
}

}  // namespace feedline::scan
