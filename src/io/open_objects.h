#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "io/object.h"

namespace feedline::io {

// Keeps the objects that were last used open. All of these caches in a process together take about
// a quarter of its limit on descriptors at the most. Thread-safe.
class OpenObjects {
 public:
  explicit OpenObjects(size_t capacity);
  OpenObjects(const OpenObjects&) = delete;
  OpenObjects& operator=(const OpenObjects&) = delete;
  ~OpenObjects();

  std::shared_ptr<const Object> open(const std::string& location);

 private:
  using Recent = std::list<std::pair<std::string, std::shared_ptr<const Object>>>;

  size_t capacity_;
  size_t process_capacity_;
  std::mutex mutex_;
  // The latest comes first.
  Recent recent_;
  std::unordered_map<std::string_view, Recent::iterator> by_location_;
};

}  // namespace feedline::io
