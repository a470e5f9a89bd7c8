#pragma once

#include <unistd.h>

#include <atomic>

namespace feedline {

// A value that a forked child gets anew. The parent's is abandoned there, since its locks may be
// held and its sockets are shared. Thread-safe.
template <typename Value>
class PerProcess {
 public:
  PerProcess() = default;
  PerProcess(const PerProcess&) = delete;
  PerProcess& operator=(const PerProcess&) = delete;
  ~PerProcess() {
    if (Owned* const owned = owned_; owned->owner == ::getpid()) delete owned;
  }

  Value& get() {
    Owned* owned = owned_;
    if (owned->owner == ::getpid()) return owned->value;
    auto* const fresh = new Owned;
    if (owned_.compare_exchange_strong(owned, fresh)) return fresh->value;
    delete fresh;
    return owned->value;
  }

 private:
  struct Owned {
    pid_t owner = ::getpid();
    Value value;
  };

  std::atomic<Owned*> owned_ = new Owned;
};

}  // namespace feedline
