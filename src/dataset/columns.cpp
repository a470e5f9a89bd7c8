#include "dataset/columns.h"

#include <algorithm>

#include "base/error.h"
#include "dataset/text.h"
#include "dataset/video_cells.h"

namespace feedline::dataset {
namespace {

bool matches_stars(std::string_view pattern, std::string_view name) {
  size_t star = pattern.find('*');
  if (star == std::string_view::npos) return pattern == name;
  if (!name.starts_with(pattern.substr(0, star))) return false;
  name.remove_prefix(star);
  while (true) {
    pattern.remove_prefix(star + 1);
    star = pattern.find('*');
    if (star == std::string_view::npos) return name.ends_with(pattern);
    const size_t found = name.find(pattern.substr(0, star));
    if (found == std::string_view::npos) return false;
    name.remove_prefix(found + star);
  }
}

}  // namespace

Selector::Selector(const Column& column)
    : column_(column), is_pattern_(column.name.find('*') != std::string::npos) {
  const std::string lower = lower_case(column.name);
  // A column's own name may hold a semicolon.
  alternatives_.emplace_back(trimmed(lower));
  if (lower.find(';') == std::string::npos) return;
  for (size_t start = 0; start < lower.size();) {
    const size_t end = std::min(lower.find(';', start), lower.size());
    alternatives_.emplace_back(trimmed(std::string_view(lower).substr(start, end - start)));
    start = end + 1;
  }
}

std::optional<size_t> Selector::rank(std::string_view name) const {
  const std::string lower = lower_case(trimmed(name));
  for (size_t number = 0; number < alternatives_.size(); ++number) {
    if (matches_stars(alternatives_[number], lower)) return number;
  }
  return std::nullopt;
}

bool Selector::matches_any(std::span<const std::string> names) const {
  return std::ranges::any_of(names, [this](const auto& name) { return rank(name).has_value(); });
}

std::string no_such_column(const std::string& holder, const std::string& wanted,
                           std::span<const std::string> names) {
  return holder + " has no column " + in_quotes(wanted) + ". It has " + listed(names);
}

Cell text_cell(Cell::Type type, std::string_view text) {
  Cell cell;
  cell.type = type;
  cell.bytes = Buffer::copy_of(bytes_of(text));
  return cell;
}

void check_media_size(const std::string& origin, uint64_t size) {
  if (size > uint64_t{2} << 30) {
    throw BadData(origin + " has " + std::to_string(size) +
                  " bytes, which is past the limit of 2 GiB. Split it, or leave it out");
  }
}

Cell whole_cell(const io::Object& file) {
  check_media_size(file.name(), file.size());
  Cell cell{Cell::Type::kBytes, Buffer(file.size()), file.name(), {}};
  if (file.read_at(0, {cell.bytes.data(), cell.bytes.size()}) != file.size()) {
    throw StorageError(file.name() + ": It became shorter while it was read");
  }
  return cell;
}

Reading reading_of(const Column& column, bool in_list) {
  if (!column.video) return Reading::kWhole;
  return in_list ? Reading::kFrame : Reading::kVideo;
}

Cell file_cell(const std::string& location, Reading reading) {
  if (reading == Reading::kFrame) return unread_file(io::local_path(location));
  if (reading == Reading::kVideo) return video_cell(location, kMostWholeVideoBytes);
  return whole_cell(*io::open_object(location));
}

Cell file_cell_from(const std::string& folder, std::string_view path, Reading reading,
                    const char* advice) {
  if (path.find('\0') != std::string_view::npos) {
    throw BadData(
        "The text holds a null byte, so it is not a path. Store the path of a file, or in Parquet "
        "its content as binary");
  }
  if (const std::string url(trimmed(path)); io::is_url(url)) return file_cell(url, reading);
  if (path.starts_with('/')) return file_cell(std::string(path), reading);
  try {
    return file_cell(folder + std::string(path), reading);
  } catch (const StorageError& error) {
    if (path.find('\\') != std::string_view::npos)
      advice = "Write paths with `/`, and not with `\\`";
    if (trimmed(path) != path) advice = "Remove the spaces around the path";
    throw StorageError(std::string(error.what()) + ". " + advice);
  }
}

}  // namespace feedline::dataset
