#include "dataset/video_cells.h"

#include <algorithm>
#include <filesystem>
#include <system_error>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/error.h"
#include "dataset/columns.h"
#include "dataset/folder_listing.h"
#include "dataset/text.h"
#include "io/views.h"

namespace feedline::dataset {
namespace {

constexpr std::string_view kDigits = "0123456789";

// Takes the digits off the front of `name`, and gives them without their leading zeros.
std::string_view take_number(std::string_view& name) {
  std::string_view digits = name.substr(0, name.find_first_not_of(kDigits));
  name.remove_prefix(digits.size());
  digits.remove_prefix(std::min(digits.find_first_not_of('0'), digits.size()));
  return digits;
}

// Such as optical flow or masks beside the frames. In one order, they would pass for more frames.
void refuse_several_series(const std::string& folder, const std::vector<const char*>& names) {
  std::unordered_map<std::string, const char*> by_numbers;
  for (const char* const name : names) {
    std::string numbers;
    std::string_view rest = name;
    rest = rest.substr(0, rest.rfind('.'));
    for (size_t at = 0; (at = rest.find_first_of(kDigits)) != std::string_view::npos;) {
      rest.remove_prefix(at);
      numbers.append(take_number(rest)) += ' ';
    }
    const auto [first, fresh] = by_numbers.emplace(numbers, name);
    if (fresh || numbers.empty()) continue;
    throw BadData("the images " + folder + first->second + " and " + name +
                  " have the same number, so they are no single series of frames. Keep one series "
                  "in the folder, or list the frames in a JSON manifest");
  }
}

Cell frame_folder(std::string path) {
  if (!path.ends_with('/')) path += '/';
  Crew crew;
  const FolderListing listing(path, {""}, crew);
  std::vector<const char*> names = listing.files();
  std::erase_if(names, [](const char* name) { return !has_image_extension(name); });
  std::ranges::stable_sort(names, naturally_before);
  refuse_several_series(path, names);
  Cell list{Cell::Type::kList, {}, path.substr(0, path.size() - 1), {}};
  list.items.reserve(names.size());
  for (const char* name : names) list.items.push_back(unread_file(path + name));
  return list;
}

}  // namespace

bool has_image_extension(std::string_view name) {
  const size_t dot = name.rfind('.');
  if (dot == std::string_view::npos) return false;
  return std::ranges::count(kImageExtensions, lower_case(name.substr(dot + 1))) > 0;
}

bool naturally_before(std::string_view left, std::string_view right) {
  while (!left.empty() && !right.empty()) {
    if (kDigits.find(left[0]) != std::string_view::npos &&
        kDigits.find(right[0]) != std::string_view::npos) {
      const std::string_view first = take_number(left);
      const std::string_view second = take_number(right);
      if (first != second) return std::pair(first.size(), first) < std::pair(second.size(), second);
    } else {
      if (left[0] != right[0]) return left.substr(0, 1) < right.substr(0, 1);
      left.remove_prefix(1);
      right.remove_prefix(1);
    }
  }
  return left.empty() && !right.empty();
}

Cell unread_file(std::string path) {
  Cell cell{Cell::Type::kUnread, {}, std::move(path), {}};
  cell.open = [](const std::string& origin) { return io::open_object(origin); };
  return cell;
}

Cell video_cell(const std::string& location, uint64_t most_whole_bytes) {
  const std::string path = io::local_path(location);
  std::error_code unreachable;
  if (std::filesystem::is_directory(path, unreachable)) return frame_folder(path);
  const auto file = io::open_object(path);
  return file->size() <= most_whole_bytes ? whole_cell(*file) : unread_file(path);
}

std::shared_ptr<const io::Object> content_of(const Cell& cell) {
  if (cell.type == Cell::Type::kUnread) return cell.open(cell.origin);
  return io::in_memory(cell.bytes.bytes(), nullptr, cell.origin);
}

}  // namespace feedline::dataset
