#include "io/open_objects.h"

#include <sys/resource.h>

#include <atomic>

namespace feedline::io {
namespace {

std::atomic<size_t> kept_in_process = 0;

size_t descriptor_limit() {
  rlimit limit{};
  return ::getrlimit(RLIMIT_NOFILE, &limit) == 0 ? limit.rlim_cur : 1024;
}

}  // namespace

OpenObjects::OpenObjects(size_t capacity, Opener opener)
    : opener_(std::move(opener)), capacity_(capacity), process_capacity_(descriptor_limit() / 4) {}

OpenObjects::~OpenObjects() {
  kept_in_process -= recent_.size();
}

std::shared_ptr<const Object> OpenObjects::open(uint32_t number) {
  {
    const std::scoped_lock lock(mutex_);
    if (const auto found = by_number_.find(number); found != by_number_.end()) {
      recent_.splice(recent_.begin(), recent_, found->second);
      return found->second->second;
    }
  }
  // Opening and closing can be slow, so both happen outside the lock.
  std::shared_ptr<const Object> object = opener_(number);
  Recent closing;
  const std::scoped_lock lock(mutex_);
  if (by_number_.contains(number)) return object;
  recent_.emplace_front(number, object);
  by_number_.emplace(recent_.front().first, recent_.begin());
  if (++kept_in_process > process_capacity_ || recent_.size() > capacity_) {
    by_number_.erase(recent_.back().first);
    closing.splice(closing.begin(), recent_, std::prev(recent_.end()));
    --kept_in_process;
  }
  return object;
}

}  // namespace feedline::io
