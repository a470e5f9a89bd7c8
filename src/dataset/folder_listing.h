#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "dataset/crew.h"
#include "store/access.h"

namespace feedline::dataset {

// Turns a file name into one whose bytes sort as Python sorts the name. Only a name that is not
// UTF-8 changes.
std::string python_order(std::string_view name);

// What one folder holds, less what is hidden. Links count as what they lead to.
class FolderListing {
 public:
  // Keeps the files whose names, in lower case, end in one of `extensions`.
  FolderListing(const store::Access& access, const std::string& path,
                const std::vector<std::string>& extensions, Crew& crew);

  // Tells this folder from every other, however it was reached.
  [[nodiscard]] std::pair<uint64_t, uint64_t> identity() const { return identity_; }
  // Both are in Python's order.
  [[nodiscard]] const std::vector<const char*>& files() const { return files_; }
  [[nodiscard]] const std::vector<const char*>& folders() const { return folders_; }
  // The name of one file with another extension, or "".
  [[nodiscard]] const std::string& other_file() const { return other_file_; }
  // Of one of `files`, where a store's listing tells it.
  [[nodiscard]] store::Stamp stamp(const char* file) const;

 private:
  void list_local(const std::string& path, const std::vector<std::string>& extensions, Crew& crew);
  // Gives the name as it is stored, if it is that of a wanted file.
  const char* add(std::string_view name, bool is_folder,
                  const std::vector<std::string>& extensions);
  const char* keep(std::string_view name);
  void sort(std::vector<const char*>& names, Crew& crew) const;

  std::pair<uint64_t, uint64_t> identity_;
  // A flat folder can hold millions of names, so they are packed.
  std::deque<std::string> blocks_;
  bool all_utf8_ = true;
  std::vector<const char*> files_;
  std::vector<const char*> folders_;
  std::string other_file_;
  std::unordered_map<const char*, store::Stamp> stamps_;
};

}  // namespace feedline::dataset
