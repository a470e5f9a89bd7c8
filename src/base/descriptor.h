#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>

namespace feedline {

// Throws a StorageError that holds the path and the system's reason.
[[noreturn]] void fail_at(const std::string& path, int error_number);

// An open file. It fails as fail_at() does.
class Descriptor {
 public:
  Descriptor(std::filesystem::path path, int flags);
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  [[nodiscard]] int number() const { return number_; }
  [[noreturn]] void fail(int error_number) const;

 private:
  std::filesystem::path path_;
  int number_;
};

// A shared mapping of a file from its start. It stays valid after the descriptor is closed.
class Mapping {
 public:
  Mapping(const Descriptor& file, size_t size, bool writable);
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  [[nodiscard]] uint8_t* data() const { return data_; }

 private:
  uint8_t* data_;
  size_t size_;
};

}  // namespace feedline
