#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

namespace feedline::io {

// Tells one state of a file or folder from another.
struct Version {
  uint64_t size = 0;
  int64_t modified_ns = 0;
  // Also moves when permissions change, or when a program sets `modified_ns` back.
  int64_t changed_ns = 0;
  uint64_t inode = 0;
};

// Stored bytes, read by position. Sources reach their data only through this. Thread-safe.
class Object {
 public:
  Object() = default;
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  virtual ~Object() = default;

  [[nodiscard]] virtual const std::string& name() const = 0;
  // As it was when it was opened.
  [[nodiscard]] virtual uint64_t size() const = 0;
  // Returns the number of bytes read, which is less than asked only at the end.
  [[nodiscard]] virtual size_t read_at(uint64_t offset, std::span<uint8_t> into) const = 0;
  // Throws StorageError if it has been written to since it had that version.
  virtual void expect(const Version& version) const = 0;
  // Within a process, equal only for equal bytes. Empty if that cannot be told.
  [[nodiscard]] virtual std::string identity() const { return {}; }
  // Whether each read at a new place costs a request.
  [[nodiscard]] virtual bool is_remote() const { return false; }
};

// Throws as local_path does.
std::unique_ptr<Object> open_object(const std::string& location);
// Of a file or folder. None if it cannot be reached, and errno says why.
std::optional<Version> version_of(const std::string& path);
// Waits until the file system's clock has left the tick of `version`, so that any later change
// gives another version.
void settle(const Version& version);
[[noreturn]] void fail_as_changed(const std::string& name);
[[noreturn]] void fail_as_shortened(const std::string& name);

}  // namespace feedline::io
