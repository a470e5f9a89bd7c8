#include "dataset/folder_index.h"

#include <algorithm>
#include <map>

#include "base/digest.h"
#include "base/text.h"
#include "dataset/folder_listing.h"
#include "dataset/video_cells.h"

namespace feedline::dataset {
namespace {

using FolderIdentity = std::pair<uint64_t, uint64_t>;

// Folders that all link to each other have no loop, and still more paths than could be walked.
constexpr int kMostVisits = 100;

struct ClassFiles {
  TablePart part;
  uint64_t count = 0;
  uint64_t digest = 0;
  std::string other_file;
};

struct PendingFolder {
  std::string relative_path;
  std::vector<FolderIdentity> ancestors;
};

// With `as_frames`, the folder itself stands for its images.
void add_files(const FolderListing& listing, const std::string& prefix, bool as_frames,
               uint32_t label, EntryWriter& entries, ClassFiles& files, Crew& crew) {
  const auto add = [&](std::string_view path, uint64_t stamp_tag) {
    if (++files.count % 4096 == 0) crew.check();
    entries.add({.offset = stamp_tag, .tag = label, .text = path});
    files.digest = digest(bytes_of(path), files.digest);
  };
  if (as_frames && std::ranges::any_of(listing.files(), has_image_extension)) {
    add(std::string_view(prefix).substr(0, prefix.size() - 1), 0);
  }
  std::string path = prefix;
  for (const char* name : listing.files()) {
    if (as_frames && has_image_extension(name)) continue;
    path.resize(prefix.size());
    path += name;
    add(path, listing.stamp(name).tag);
  }
  if (!listing.other_file().empty()) files.other_file = prefix + listing.other_file();
}

// torchvision sorts a class's folders by their whole paths. A path sorts after its parent's, so
// always taking the least of those known gives that order.
ClassFiles walk_class(const std::string& root, PendingFolder top, uint32_t label,
                      const FolderOptions& options, const store::Access& access,
                      IndexBuild& build) {
  ClassFiles files;
  EntryWriter entries(build.out());
  std::map<FolderIdentity, int> visits;
  std::map<std::string, PendingFolder> pending;
  pending.emplace("", std::move(top));
  while (!pending.empty()) {
    auto [relative_path, ancestors] = std::move(pending.begin()->second);
    pending.erase(pending.begin());
    const std::string folder = store::joined(root, relative_path);
    if (!store::is_remote(root)) build.watch(folder);
    const FolderListing listing(access, folder, options.extensions, build.crew());
    if (std::ranges::count(ancestors, listing.identity()) > 0) continue;
    if (!listing.folders().empty() && ++visits[listing.identity()] > kMostVisits) {
      throw BadData("Symbolic links lead to " + folder + " in more than " +
                    std::to_string(kMostVisits) + " ways. Remove the links between the folders");
    }
    const bool as_frames = options.frame_folders && listing.folders().empty();
    add_files(listing, relative_path + "/", as_frames, label, entries, files, build.crew());
    ancestors.push_back(listing.identity());
    for (const char* name : listing.folders()) {
      const std::string path = relative_path + "/" + name;
      pending.emplace(python_order(path), PendingFolder{path, ancestors});
    }
  }
  files.part = entries.finish();
  return files;
}

[[noreturn]] void fail_as_empty_folder(const std::string& root,
                                       const std::vector<ClassFiles>& classes) {
  for (const ClassFiles& each : classes) {
    if (each.other_file.empty()) continue;
    throw BadData("The folder " + root +
                  " holds no file with a wanted extension, but others such as " +
                  in_quotes(each.other_file) + ". Check the path, or name theirs in `extensions`");
  }
  throw BadData("The folder " + root +
                " holds no files. Check the path, and that the data is there");
}

}  // namespace

FolderRoot index_folder(const std::string& root, const FolderOptions& options,
                        const store::Access& access, IndexBuild& build) {
  const bool is_remote = store::is_remote(root);
  const uint64_t root_inode = is_remote ? 0 : build.watch(root).inode;
  const FolderListing top(access, root, options.extensions, build.crew());
  std::vector<const char*> names = top.folders();
  // A link to the root is no class.
  std::erase_if(names, [&](const char* name) {
    build.crew().check();
    const auto version = is_remote ? std::nullopt : io::version_of(root + name);
    return version && version->inode == root_inode &&
           FolderListing(access, root + name, {}, build.crew()).identity() == top.identity();
  });
  std::vector<ClassFiles> classes(names.size());
  const auto walk = [&](size_t label) {
    classes[label] = walk_class(root, {names[label], {top.identity()}},
                                static_cast<uint32_t>(label), options, access, build);
  };
  build.crew().run(names.size(), walk, is_remote ? access.store().settings().concurrency : 0);

  FolderRoot result;
  EntryWriter class_entries(build.out());
  if (std::ranges::any_of(classes, [](const ClassFiles& each) { return each.count > 0; })) {
    result.loose_files = top.files().size();
    for (size_t label = 0; label < names.size(); ++label) {
      class_entries.add({.offset = classes[label].count, .text = names[label]});
    }
  } else {
    EntryWriter entries(build.out());
    ClassFiles& flat = classes.emplace_back();
    add_files(top, "", false, 0, entries, flat, build.crew());
    if (flat.count == 0) fail_as_empty_folder(store::shown(root), classes);
    flat.part = entries.finish();
    classes.erase(classes.begin(), classes.end() - 1);
  }
  std::vector<TablePart> parts;
  for (ClassFiles& each : classes) {
    parts.push_back(std::move(each.part));
    result.digest = digest(bytes_of_value(each.digest), result.digest);
  }
  result.samples = write_table(build.out(), parts);
  result.classes = class_entries.finish_table();
  return result;
}

}  // namespace feedline::dataset
