#pragma once

#include <Python.h>

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

namespace feedline::bindings {

// Whose code a file holds.
struct Authors {
  std::string own_folder;
  std::string standard_folder;
  // The starts of paths under site-packages. Any other package may be the user's.
  std::vector<std::string> libraries;
};

// Reads another thread's Python stack without the GIL. Waiting for the GIL would find the thread
// mostly where it lets go of it, and a signal would interrupt the job's system calls.
//
// The thread runs on meanwhile, so every read goes through the kernel, which refuses a stale
// address where a load would fault. Not thread-safe.
class StackReader {
 public:
  explicit StackReader(Authors authors) : authors_(std::move(authors)) {}

  // "file:line in function" of the innermost frame that is the user's. Empty if one of Feedline's
  // own comes first.
  std::string user_line(const PyThreadState* thread);

  // Whether the calling thread's line is read as Python gives it. Requires the GIL.
  static bool works();

 private:
  enum class Author : uint8_t { kUser, kLibrary, kFeedline };
  struct Code {
    const void* table_address = nullptr;
    Author author = Author::kLibrary;
    std::string file;
    std::string function;
    int first_line = 0;
    std::vector<uint8_t> table;
  };

  const Code* code_at(uintptr_t address);
  [[nodiscard]] Author author_of(const std::string& path) const;

  Authors authors_;
  std::unordered_map<uintptr_t, Code> codes_;
};

}  // namespace feedline::bindings
