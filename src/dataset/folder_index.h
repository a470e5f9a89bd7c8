#pragma once

#include <string>
#include <vector>

#include "dataset/index_cache.h"
#include "store/access.h"

namespace feedline::dataset {

struct FolderOptions {
  // Like ".jpg".
  std::vector<std::string> extensions;
  // Whether a folder below the root that has images, and no folder, is one sample in their place.
  bool frame_folders = false;
};

struct FolderRoot {
  // An entry's text is a path below the root, and its tag is the label. Its offset is the tag of
  // a remote file's stamp.
  Extent samples;
  // An entry's text is a class's name, and its offset is the number of its samples.
  Extent classes;
  // Files that lie beside the class folders, and are left out.
  uint64_t loose_files = 0;
  uint64_t digest = 0;
};

// Numbers the files as torchvision's ImageFolder does. `root` ends in a slash.
FolderRoot index_folder(const std::string& root, const FolderOptions& options,
                        const store::Access& access, IndexBuild& build);

}  // namespace feedline::dataset
