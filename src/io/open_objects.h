#pragma once

#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "io/object.h"

namespace feedline::io {

// Keeps the objects that were last used open. All of these caches in a process together take about
// a quarter of its limit on descriptors at the most. Thread-safe.
class OpenObjects {
 public:
  using Opener = std::function<std::shared_ptr<const Object>(uint32_t number)>;

  OpenObjects(size_t capacity, Opener opener);
  OpenObjects(const OpenObjects&) = delete;
  OpenObjects& operator=(const OpenObjects&) = delete;
  ~OpenObjects();

  std::shared_ptr<const Object> open(uint32_t number);

 private:
  using Recent = std::list<std::pair<uint32_t, std::shared_ptr<const Object>>>;

  Opener opener_;
  size_t capacity_;
  size_t process_capacity_;
  std::mutex mutex_;
  // The latest comes first.
  Recent recent_;
  std::unordered_map<uint32_t, Recent::iterator> by_number_;
};

}  // namespace feedline::io
