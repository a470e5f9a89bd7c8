#include "store/channel.h"

#include <algorithm>
#include <list>
#include <mutex>
#include <new>

#include "base/per_process.h"
#include "store/location.h"
#include "store/meter.h"

namespace feedline::store {

struct Channel::Handle {
  struct Closer {
    void operator()(CURLM* multi) const { libcurl().multi_cleanup(multi); }
  };

  std::unique_ptr<CURLM, Closer> multi{libcurl().multi_init()};
  std::string host;
  Clock::time_point returned;
};

namespace {

// Servers have closed their end by then.
constexpr std::chrono::seconds kMostIdleTime{120};
// Below this many, an idle handle is kept for its own host.
constexpr size_t kIdleForOtherHosts = 64;

struct IdleChannels {
  std::mutex mutex;
  // The latest comes first.
  std::list<std::unique_ptr<Channel::Handle>> handles;
};

IdleChannels& idle_channels() {
  // Never destroyed, since a thread may still be reading at exit.
  static auto* const idle = new PerProcess<IdleChannels>;
  return idle->get();
}

}  // namespace

Channel::Channel(const std::string& url) {
  std::string host(host_of(url));
  {
    auto& [mutex, handles] = idle_channels();
    const std::scoped_lock lock(mutex);
    auto found = std::ranges::find_if(handles, [&](auto& each) { return each->host == host; });
    if (found == handles.end() && handles.size() >= kIdleForOtherHosts) --found;
    if (found != handles.end()) {
      handle_ = std::move(*found);
      handles.erase(found);
    }
  }
  if (!handle_) {
    handle_ = std::make_unique<Handle>();
    if (!handle_->multi) throw std::bad_alloc();
    // One more, for a hedge or for where a redirect leads.
    libcurl().multi_setopt(multi(), CURLMOPT_MAXCONNECTS, 2L);
  }
  handle_->host = std::move(host);
}

Channel::~Channel() {
  const Clock::time_point now = handle_->returned = Clock::now();
  std::list<std::unique_ptr<Handle>> closing;
  auto& [mutex, handles] = idle_channels();
  const std::scoped_lock lock(mutex);
  handles.push_front(std::move(handle_));
  while (now - handles.back()->returned > kMostIdleTime) {
    closing.splice(closing.begin(), handles, std::prev(handles.end()));
  }
}

CURLM* Channel::multi() const {
  return handle_->multi.get();
}

}  // namespace feedline::store
