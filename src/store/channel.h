#pragma once

#include <memory>
#include <string>

#include "store/libcurl.h"

namespace feedline::store {

// A libcurl multi handle with its open connections, lent to one thread from a pool that the whole
// process shares. Each thread drives its own, so receiving and TLS spread over the cores.
class Channel {
 public:
  // It prefers a handle that has last been used for the host of `url`.
  explicit Channel(const std::string& url);
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  [[nodiscard]] CURLM* multi() const;

  struct Handle;

 private:
  std::unique_ptr<Handle> handle_;
};

}  // namespace feedline::store
