#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include "io/object.h"
#include "store/shelf.h"
#include "store/store.h"

namespace feedline::store {

// Where one data set lies and is cached. A source keeps it.
struct Home {
  // Opens the data set's shelf, if the store has a cache. `data_set` changes when the data does.
  static Home of(std::shared_ptr<Store> store, uint64_t data_set);

  std::shared_ptr<Store> store = std::make_shared<Store>();
  // Null without a cache.
  std::shared_ptr<Shelf> shelf;
};

// An object in one state.
struct Stamped {
  std::string location;
  Stamp stamp;
};

// How an object that is read in many small parts is fetched.
struct Buffering {
  uint64_t block_bytes = uint64_t{1} << 20;
  size_t blocks_kept = 4;
  // Once it is read forwards, up to so many more are fetched side by side.
  size_t blocks_ahead = 4;
};

// One reader's way to stored bytes, local or remote. Thread-safe. Make it with make_shared.
class Access : public std::enable_shared_from_this<Access> {
 public:
  // `check` is called only on the threads that call this or its objects.
  explicit Access(Home home = {}, Check check = {})
      : home_(std::move(home)), check_(std::move(check)) {}

  [[nodiscard]] Store& store() const { return *home_.store; }
  // Throws once this is cancelled, or as the given check does.
  [[nodiscard]] Check check() const;
  void cancel() { cancelled_ = true; }
  [[nodiscard]] bool cancelled() const { return cancelled_; }

  // A local file's tag covers its time of change.
  [[nodiscard]] Stamp stamp(const std::string& location) const;
  // To be read by position. A remote object's size is asked for unless it is known.
  [[nodiscard]] std::shared_ptr<const io::Object> open(const Stamped& object,
                                                       const Buffering& buffering = {}) const;
  // Past the cache. Fewer bytes come only at the object's end.
  [[nodiscard]] Buffer fetch_up_to(const Stamped& object, uint64_t offset, uint64_t size,
                                   const Check& check) const;
  // Exactly those bytes, which the object must have.
  [[nodiscard]] Buffer fetch(const Stamped& object, uint64_t offset, uint64_t size,
                             const Check& check) const;
  // The same through the cache.
  [[nodiscard]] Buffer read(const Stamped& object, uint64_t offset, uint64_t size,
                            const Check& check) const;
  // All of a remote object, through the cache, unless it has more than `most_bytes`. If its
  // state is not known, the server is asked once whether the cached one still holds.
  [[nodiscard]] Fetched read_whole(const Stamped& object, uint64_t most_bytes) const;

  // For pieces that are fetched together and cached apart.
  [[nodiscard]] std::optional<Buffer> recall(const Stamped& object, uint64_t offset,
                                             uint64_t size) const;
  bool keep(const Stamped& object, uint64_t offset, uint64_t size, Bytes bytes) const;

 private:
  // The state of the object that may be in the cache, if it is known to be the present one.
  [[nodiscard]] std::optional<Stamp> confirmed(const Stamped& object) const;
  void confirm(const Stamped& object, const Stamp& stamp) const;

  Home home_;
  Check check_;
  mutable std::mutex mutex_;
  mutable std::unordered_map<uint64_t, Stamp> confirmed_;
  std::atomic<bool> cancelled_ = false;
};

// What indexes store of a remote object, in the place of a file's times.
io::Version version_of(const Stamp& stamp);
// Equal for the same bytes, also if a URL has been signed anew. It may hold a secret.
std::string identity_of(const Stamped& object);

}  // namespace feedline::store
