#include "dataset/video_cells.h"

#include <algorithm>
#include <filesystem>
#include <system_error>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "dataset/columns.h"
#include "dataset/folder_listing.h"
#include "io/url.h"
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

Cell frame_folder(const store::Access& access, std::string path) {
  if (!path.ends_with('/')) path += '/';
  Crew crew;
  const FolderListing listing(access, path, {""}, crew);
  std::vector<const char*> names = listing.files();
  std::erase_if(names, [](const char* name) { return !has_image_extension(name); });
  std::ranges::stable_sort(names, naturally_before);
  refuse_several_series(store::shown(path), names);
  Cell list{Cell::Type::kList, {}, store::shown(path.substr(0, path.size() - 1)), {}};
  list.items.reserve(names.size());
  for (const char* name : names) {
    list.items.push_back(unread_file(access, {store::joined(path, name), listing.stamp(name)}));
  }
  return list;
}

// A store has no folders, so a name that is no object may stand for the frames below it.
Cell remote_video(const store::Access& access, const store::Stamped& file) {
  const std::string_view name = file.location;
  const bool has_extension = name.find('.', name.rfind('/')) != std::string_view::npos;
  try {
    store::Fetched fetched = access.read_whole(file, kMostWholeRemoteVideoBytes);
    if (fetched.too_large) return unread_file(access, {file.location, fetched.stamp});
    // For a folder, a web server answers with its page, and some stores with nothing.
    const std::string_view text = trimmed(text_of(fetched.bytes.bytes()));
    if (has_extension || !(text.empty() || text.starts_with('<'))) {
      return {Cell::Type::kBytes, std::move(fetched.bytes), store::shown(name), {}};
    }
  } catch (const store::Refused&) {
    try {
      if (Cell frames = frame_folder(access, file.location); !frames.items.empty()) return frames;
    } catch (const store::Refused&) {  // NOLINT(bugprone-empty-catch): the first refusal says more.
    }
    throw;
  }
  return frame_folder(access, file.location);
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
  const auto open = [](const std::string& origin) { return io::open_object(origin); };
  return {Cell::Type::kUnread, {}, std::move(path), {}, open};
}

Cell unread_file(const store::Access& access, const store::Stamped& file) {
  if (!store::is_remote(file.location)) return unread_file(io::local_path(file.location));
  const auto open = [access = access.shared_from_this(), file](const std::string& origin) {
    if (!has_image_extension(origin)) return access->open(file);
    return io::in_memory(file_cell(*access, file, Reading::kWhole).bytes, origin);
  };
  return {Cell::Type::kUnread, {}, store::shown(file.location), {}, open};
}

Cell video_cell(const store::Access& access, const store::Stamped& file) {
  if (store::is_remote(file.location)) return remote_video(access, file);
  return video_cell(file.location, kMostWholeVideoBytes);
}

Cell video_cell(const std::string& location, uint64_t most_whole_bytes) {
  const std::string path = io::local_path(location);
  std::error_code unreachable;
  if (std::filesystem::is_directory(path, unreachable)) return frame_folder(store::Access(), path);
  const auto opened = io::open_object(path);
  return opened->size() <= most_whole_bytes ? whole_cell(*opened) : unread_file(path);
}

std::shared_ptr<const io::Object> content_of(const Cell& cell) {
  if (cell.type == Cell::Type::kUnread) return cell.open(cell.origin);
  return io::in_memory(cell.bytes.bytes(), nullptr, cell.origin);
}

}  // namespace feedline::dataset
