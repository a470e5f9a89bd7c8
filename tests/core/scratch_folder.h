#pragma once

#include <unistd.h>

#include <filesystem>
#include <string>

namespace feedline {

class ScratchFolder {
 public:
  ScratchFolder() { std::filesystem::create_directory(path_); }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  static inline int made = 0;
  std::filesystem::path path_ =
      std::filesystem::temp_directory_path() /
      ("feedline-test-" + std::to_string(::getpid()) + "-" + std::to_string(++made));
};

}  // namespace feedline
