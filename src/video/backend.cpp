#include "video/backend.h"

#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <sstream>
#include <system_error>
#include <tuple>

#include "base/error.h"

namespace feedline::video {
namespace {

// A build from source has libfeedline_ffmpeg.so. A wheel has one module for each release of FFmpeg,
// named for its libavformat, as libfeedline_ffmpeg-61.1.so is.
struct ModuleFile {
  std::filesystem::path path;
  int major = 0;
  int minor = 0;

  [[nodiscard]] std::string library() const { return "libavformat.so." + std::to_string(major); }
};

std::filesystem::path program_folder() {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path();
}

std::filesystem::path engine_folder() {
  Dl_info here{};
  ::dladdr(reinterpret_cast<void*>(&engine_folder), &here);
  const std::filesystem::path file = here.dli_fname;
  // Linked into a program, the engine has the name that the program was started by.
  return file.has_parent_path() ? file.parent_path() : program_folder();
}

// Where the loader looks before the system's folders. conda's Python points it to its own prefix.
std::vector<std::filesystem::path> preferred_folders() {
  std::vector<std::filesystem::path> folders{program_folder().parent_path() / "lib"};
  const char* const listed = std::getenv("LD_LIBRARY_PATH");
  std::istringstream list(listed == nullptr ? "" : listed);
  for (std::string folder; std::getline(list, folder, ':');) folders.emplace_back(folder);
  return folders;
}

// In the order to try: those for an FFmpeg that the user has put first, and among equals the
// newest.
std::vector<ModuleFile> module_files() {
  const char* const chosen = std::getenv("FEEDLINE_FFMPEG_MODULE");
  if (chosen != nullptr && *chosen != '\0') return {{chosen}};
  std::vector<ModuleFile> files;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(engine_folder(), ignored)) {
    ModuleFile file{entry.path()};
    const std::string name = file.path.filename();
    if (name == "libfeedline_ffmpeg.so") return {file};
    // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the widths rule out overflow
    if (std::sscanf(name.c_str(), "libfeedline_ffmpeg-%4d.%4d", &file.major, &file.minor) == 2 &&
        name.ends_with(".so")) {
      files.push_back(file);
    }
  }
  const std::vector<std::filesystem::path> folders = preferred_folders();
  std::ranges::sort(files, {}, [&](const ModuleFile& file) {
    const auto first = std::ranges::find_if(folders, [&](const std::filesystem::path& folder) {
      return std::filesystem::exists(folder / file.library(), ignored);
    });
    return std::tuple(first, -file.major, -file.minor);
  });
  return files;
}

// Throws Unavailable with the cause alone.
const Backend* load_module(const std::filesystem::path& path) {
  void* const module = ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* const entry = module == nullptr ? nullptr : ::dlsym(module, "feedline_video_backend");
  if (entry == nullptr) {
    const char* const cause = ::dlerror();
    throw Unavailable(cause == nullptr ? "no entry point" : cause);
  }
  return reinterpret_cast<decltype(&feedline_video_backend)>(entry)();
}

const Backend* load_first_module() {
  std::string causes;
  std::string absent;
  for (const ModuleFile& file : module_files()) {
    try {
      return load_module(file.path);
    } catch (const Unavailable& error) {
      const std::string cause = error.what();
      if (!cause.starts_with(file.library() + ":")) {
        causes += (causes.empty() ? "" : "; ") + cause;
      } else if (!absent.ends_with(file.library())) {
        absent += (absent.empty() ? "found none of " : ", ") + file.library();
      }
    }
  }
  if (causes.empty()) causes = absent.empty() ? "it was built without one" : absent;
  throw Unavailable(
      "Feedline's video module cannot be loaded (" + causes +
      "). Install FFmpeg 5.1 or later, as by `sudo apt-get install ffmpeg` or `conda install -c "
      "conda-forge ffmpeg`, or name the folder of its libraries in LD_LIBRARY_PATH. If Feedline "
      "was built for another release or for none, run `sudo apt-get install libavformat-dev "
      "libavcodec-dev libswscale-dev`, and then install Feedline from source");
}

}  // namespace

const Backend& backend() {
  // No lock, which a fork could leave held. Threads that race get the same answer.
  static std::atomic<const Backend*> loaded = nullptr;
  if (loaded.load() == nullptr) loaded = load_first_module();
  return *loaded;
}

}  // namespace feedline::video
