#include "store/access.h"

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "base/descriptor.h"
#include "base/digest.h"
#include "base/error.h"
#include "base/random.h"
#include "base/text.h"
#include "io/url.h"
#include "store/remote_object.h"

namespace feedline::store {
namespace {

PieceKey piece_key(const Stamped& object, uint64_t offset, uint64_t size) {
  const std::string facts = identity_of(object);
  return {digest(bytes_of(facts), derive(offset, size)),
          digest(bytes_of(facts), derive(~size, offset))};
}

}  // namespace

Home Home::of(std::shared_ptr<Store> store, uint64_t data_set) {
  const Settings& settings = store->settings();
  std::shared_ptr<Shelf> shelf;
  if (!settings.cache_folder.empty()) {
    std::string fault;
    shelf = Shelf::open(settings.cache_folder, settings.cache_bytes, data_set, fault);
    if (!shelf) store->note_cache_fault(fault);
  }
  return {std::move(store), std::move(shelf)};
}

Check Access::check() const {
  return [this] {
    if (cancelled_) fail_as_cancelled();
    if (check_) check_();
  };
}

Stamp Access::stamp(const std::string& location) const {
  if (is_remote(location)) return store().stamp(location, check());
  const auto version = io::version_of(io::local_path(location));
  if (!version) fail_at(location, errno);
  return {version->size, scramble(version->modified_ns) | 1};
}

std::shared_ptr<const io::Object> Access::open(const Stamped& object,
                                               const Buffering& buffering) const {
  if (!is_remote(object.location)) return io::open_object(object.location);
  Stamped known = object;
  if (known.stamp.size == Stamp::kUnknownSize) {
    known.stamp = stamp(object.location);
    if (known.stamp.contradicts(object.stamp)) fail_as_replaced(shown(object.location));
  }
  return open_remote(shared_from_this(), std::move(known), buffering);
}

Buffer Access::fetch_up_to(const Stamped& object, uint64_t offset, uint64_t size,
                           const Check& check) const {
  if (size == 0) return {};
  if (is_remote(object.location))
    return store().get(object.location, {offset, size, object.stamp}, check).bytes;
  const auto file = io::open_object(object.location);
  Buffer bytes(std::min(size, file->size() - std::min(offset, file->size())));
  bytes.shrink(file->read_at(offset, {bytes.data(), bytes.size()}));
  if (stamp(object.location).contradicts(object.stamp)) fail_as_replaced(object.location);
  return bytes;
}

Buffer Access::fetch(const Stamped& object, uint64_t offset, uint64_t size,
                     const Check& check) const {
  Buffer bytes = fetch_up_to(object, offset, size, check);
  if (bytes.size() < size) fail_as_replaced(shown(object.location));
  return bytes;
}

Buffer Access::read(const Stamped& object, uint64_t offset, uint64_t size,
                    const Check& check) const {
  if (std::optional<Buffer> kept = recall(object, offset, size)) return std::move(*kept);
  Buffer bytes = fetch(object, offset, size, check);
  keep(object, offset, size, bytes.bytes());
  return bytes;
}

Fetched Access::read_whole(const Stamped& object, uint64_t most_bytes) const {
  const bool is_known = object.stamp.tag != 0;
  if (const std::optional<Stamp> stamp = is_known ? object.stamp : confirmed(object)) {
    if (auto kept = recall({object.location, *stamp}, 0, Want::kAll))
      return {std::move(*kept), *stamp};
  }
  Fetched fetched =
      store().get(object.location, {0, Want::kAll, object.stamp, most_bytes, !is_known}, check());
  const Stamp stamp = is_known ? object.stamp : fetched.stamp;
  if (fetched.too_large || stamp.tag == 0) return fetched;
  // An empty piece marks the address as one that is worth asking about.
  if (!is_known && !keep(object, 0, 0, {})) return fetched;
  keep({object.location, stamp}, 0, Want::kAll, fetched.bytes.bytes());
  if (!is_known) confirm(object, stamp);
  return fetched;
}

std::optional<Stamp> Access::confirmed(const Stamped& object) const {
  if (!recall(object, 0, 0)) return std::nullopt;
  {
    const std::scoped_lock lock(mutex_);
    if (const auto found = confirmed_.find(digest(bytes_of(object.location)));
        found != confirmed_.end())
      return found->second;
  }
  // Of a larger object than none, only the stamp comes.
  const Stamp stamp = store().get(object.location, {0, 1, {}, 0, true}, check()).stamp;
  confirm(object, stamp);
  return stamp;
}

void Access::confirm(const Stamped& object, const Stamp& stamp) const {
  constexpr size_t kMostRemembered = size_t{1} << 19;
  const std::scoped_lock lock(mutex_);
  if (confirmed_.size() < kMostRemembered) confirmed_[digest(bytes_of(object.location))] = stamp;
}

std::optional<Buffer> Access::recall(const Stamped& object, uint64_t offset, uint64_t size) const {
  if (!home_.shelf || !is_remote(object.location)) return std::nullopt;
  std::optional<Buffer> kept = home_.shelf->get(piece_key(object, offset, size));
  if (kept) store().meter().cache_hit_bytes += kept->size();
  return kept;
}

bool Access::keep(const Stamped& object, uint64_t offset, uint64_t size, Bytes bytes) const {
  if (!home_.shelf || !is_remote(object.location)) return false;
  const bool is_kept = home_.shelf->put(piece_key(object, offset, size), bytes);
  if (is_kept) store().meter().cache_written_bytes += bytes.size();
  if (const int fault = home_.shelf->fault(); fault != 0)
    store().note_cache_fault(std::generic_category().message(fault));
  return is_kept;
}

io::Version version_of(const Stamp& stamp) {
  return {stamp.size, 0, 0, stamp.tag};
}

std::string identity_of(const Stamped& object) {
  // A query may choose the object, or only sign for it. The words of the usual signatures tell.
  const std::string_view location = object.location;
  const size_t query = is_s3(location) ? std::string_view::npos : location.find('?');
  const bool is_signed = query != std::string_view::npos && object.stamp.tag != 0 &&
                         (location.find("Signature=", query) != std::string_view::npos ||
                          location.find("sig=", query) != std::string_view::npos);
  return std::string(is_signed ? location.substr(0, query) : location) + " " +
         std::to_string(object.stamp.size) + " " + std::to_string(object.stamp.tag);
}

}  // namespace feedline::store
