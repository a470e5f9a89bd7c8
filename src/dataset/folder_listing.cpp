#include "dataset/folder_listing.h"

#include <dirent.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <memory>

#include "base/descriptor.h"
#include "base/digest.h"
#include "base/error.h"
#include "base/text.h"
#include "store/listing.h"

namespace feedline::dataset {
namespace {

struct FolderCloser {
  void operator()(DIR* folder) const { ::closedir(folder); }
};

bool leads_to_folder(DIR* folder, const dirent& entry) {
  if (entry.d_type != DT_LNK && entry.d_type != DT_UNKNOWN) return entry.d_type == DT_DIR;
  struct stat status{};
  return ::fstatat(::dirfd(folder), entry.d_name, &status, 0) == 0 && S_ISDIR(status.st_mode);
}

}  // namespace

// Python reads a stray byte as the code point 0xdc00 plus its value, and sorts by code point.
std::string python_order(std::string_view name) {
  if (is_utf8(name)) return std::string(name);
  std::string key;
  while (!name.empty()) {
    size_t size = 1;
    while (size <= 4 && !is_utf8(name.substr(0, size))) ++size;
    if (size <= 4) {
      key += name.substr(0, size);
    } else {
      const auto byte = static_cast<uint8_t>(name[0]);
      key += {'\xed', static_cast<char>(0xb0 | (byte >> 6)), static_cast<char>(0x80 | (byte & 63))};
      size = 1;
    }
    name.remove_prefix(size);
  }
  return key;
}

FolderListing::FolderListing(const store::Access& access, const std::string& path,
                             const std::vector<std::string>& extensions, Crew& crew) {
  if (store::is_remote(path)) {
    const std::string folder = path.ends_with('/') ? path : path + "/";
    identity_ = {0, digest(bytes_of(folder))};
    store::list(access.store(), folder, "", false, access.check(), [&](const store::Listed& each) {
      const std::string_view name = std::string_view(each.name).substr(0, each.name.find('/'));
      if (const char* file = add(name, name.size() < each.name.size(), extensions))
        stamps_[file] = each.stamp;
    });
  } else {
    list_local(path, extensions, crew);
  }
  sort(files_, crew);
  sort(folders_, crew);
}

store::Stamp FolderListing::stamp(const char* file) const {
  const auto found = stamps_.find(file);
  return found == stamps_.end() ? store::Stamp{} : found->second;
}

void FolderListing::list_local(const std::string& path, const std::vector<std::string>& extensions,
                               Crew& crew) {
  const std::unique_ptr<DIR, FolderCloser> folder(::opendir(path.c_str()));
  struct stat status{};
  if (!folder || ::fstat(::dirfd(folder.get()), &status) != 0) fail_at(path, errno);
  identity_ = {status.st_dev, status.st_ino};
  while (true) {
    crew.check();
    errno = 0;
    const dirent* const entry = ::readdir(folder.get());
    if (entry == nullptr && errno != 0) fail_at(path, errno);
    if (entry == nullptr) break;
    add(entry->d_name, leads_to_folder(folder.get(), *entry), extensions);
  }
}

const char* FolderListing::add(std::string_view name, bool is_folder,
                               const std::vector<std::string>& extensions) {
  if (name.empty() || name.starts_with('.') || name == "__MACOSX" || name == "lost+found")
    return nullptr;
  const std::string lower = lower_case(name);
  if (is_folder) {
    folders_.push_back(keep(name));
  } else if (std::ranges::any_of(extensions, [&](auto& end) { return lower.ends_with(end); })) {
    return files_.emplace_back(keep(name));
  } else {
    other_file_ = name;
  }
  return nullptr;
}

const char* FolderListing::keep(std::string_view name) {
  constexpr size_t kBlockBytes = size_t{16} << 10;
  if (blocks_.empty() || blocks_.back().size() + name.size() >= kBlockBytes) {
    blocks_.emplace_back().reserve(kBlockBytes);
  }
  all_utf8_ = all_utf8_ && is_utf8(name);
  std::string& block = blocks_.back();
  block.append(name).push_back('\0');
  return &block[block.size() - name.size() - 1];
}

void FolderListing::sort(std::vector<const char*>& names, Crew& crew) const {
  uint16_t comparisons = 0;
  std::ranges::sort(names, [&](const char* left, const char* right) {
    if (++comparisons == 0) crew.check();
    return all_utf8_ ? std::strcmp(left, right) < 0 : python_order(left) < python_order(right);
  });
}

}  // namespace feedline::dataset
