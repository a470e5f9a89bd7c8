#include "video/backend.h"

#include <dlfcn.h>

#include <atomic>
#include <cstdlib>
#include <filesystem>

namespace feedline::video {
namespace {

std::filesystem::path module_path() {
  const char* const chosen = std::getenv("FEEDLINE_FFMPEG_MODULE");
  if (chosen != nullptr && *chosen != '\0') return chosen;
  Dl_info here{};
  ::dladdr(reinterpret_cast<void*>(&module_path), &here);
  return std::filesystem::path(here.dli_fname).replace_filename("libfeedline_ffmpeg.so");
}

}  // namespace

const Backend& backend() {
  // No lock, which a fork could leave held. Threads that race get the same answer.
  static std::atomic<const Backend*> loaded = nullptr;
  if (const Backend* const known = loaded.load()) return *known;
  void* const module = ::dlopen(module_path().c_str(), RTLD_NOW | RTLD_LOCAL);
  void* const entry = module == nullptr ? nullptr : ::dlsym(module, "feedline_video_backend");
  if (entry == nullptr) {
    const char* const cause = ::dlerror();
    throw Unavailable(
        std::string("Feedline's video module cannot be loaded (") +
        (cause == nullptr ? "no entry point" : cause) +
        "). Install FFmpeg 5.1 or later with its headers, as by `sudo apt-get install "
        "libavformat-dev libavcodec-dev libswscale-dev`, and then install Feedline again");
  }
  loaded = reinterpret_cast<decltype(&feedline_video_backend)>(entry)();
  return *loaded;
}

}  // namespace feedline::video
