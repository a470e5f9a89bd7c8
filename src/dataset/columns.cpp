#include "dataset/columns.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "dataset/video_cells.h"
#include "io/url.h"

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
  if (size > kMostMediaBytes) {
    throw BadData(origin + " has " + std::to_string(size) +
                  " bytes, which is past the limit of 2 GiB. Split it, or leave it out");
  }
}

Cell whole_cell(const io::Object& file) {
  check_media_size(file.name(), file.size());
  Cell cell{Cell::Type::kBytes, Buffer(file.size()), file.name(), {}};
  if (file.read_at(0, {cell.bytes.data(), cell.bytes.size()}) != file.size()) {
    io::fail_as_shortened(file.name());
  }
  return cell;
}

Reading reading_of(const Column& column, bool in_list) {
  if (!column.video) return Reading::kWhole;
  return in_list ? Reading::kFrame : Reading::kVideo;
}

Cell file_cell(const store::Access& access, const store::Stamped& file, Reading reading) {
  if (reading == Reading::kFrame) return unread_file(access, file);
  if (reading == Reading::kVideo) return video_cell(access, file);
  if (!store::is_remote(file.location)) return whole_cell(*io::open_object(file.location));
  store::Fetched fetched = access.read_whole(file, kMostMediaBytes);
  std::string name = store::shown(file.location);
  if (fetched.too_large) {
    const bool is_known = fetched.stamp.size != store::Stamp::kUnknownSize;
    check_media_size(name, is_known ? fetched.stamp.size : kMostMediaBytes + 1);
  }
  return {Cell::Type::kBytes, std::move(fetched.bytes), std::move(name), {}};
}

Cell file_cell_from(const store::Access& access, const std::string& folder, std::string_view path,
                    Reading reading, const char* advice) {
  if (path.find('\0') != std::string_view::npos) {
    throw BadData(
        "The text holds a null byte, so it is not a path. Store the path of a file, or in Parquet "
        "its content as binary");
  }
  const std::string url(trimmed(path));
  if (store::is_remote(url)) return file_cell(access, {url, {}}, reading);
  // A remote table is somebody else's, and must not choose among this machine's files.
  if (store::is_remote(folder) && (path.starts_with('/') || io::is_url(url))) {
    throw BadData(in_quotes(path) +
                  " is no path below the remote root, nor a remote URL. For local files, give a "
                  "local `root`");
  }
  if (io::is_url(url)) return file_cell(access, {url, {}}, reading);
  if (path.starts_with('/')) return file_cell(access, {std::string(path), {}}, reading);
  try {
    return file_cell(access, {store::joined(folder, path), {}}, reading);
  } catch (const StorageError& error) {
    // A store that cannot be reached is no fault of the path.
    if (store::is_remote(folder) && dynamic_cast<const store::Refused*>(&error) == nullptr) throw;
    if (path.find('\\') != std::string_view::npos)
      advice = "Write paths with `/`, and not with `\\`";
    if (trimmed(path) != path) advice = "Remove the spaces around the path";
    throw StorageError(std::string(error.what()) + ". " + advice);
  }
}

}  // namespace feedline::dataset
