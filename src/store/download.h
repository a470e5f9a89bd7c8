#pragma once

#include <cstdint>
#include <string>

#include "base/buffer.h"
#include "store/response.h"

namespace feedline::store {

// Which bytes of an object to get.
struct Want {
  static constexpr uint64_t kAll = UINT64_MAX;

  uint64_t offset = 0;
  // Fewer come only at the object's end. Not 0.
  uint64_t size = kAll;
  // Any other state of the object is an error.
  Stamp expected;
  // Of a larger object, only the stamp is wanted.
  uint64_t most_object_bytes = kAll;
  // For an address from a table, whose host may be long gone.
  bool may_be_dead = false;
};

struct Fetched {
  Buffer bytes;
  Stamp stamp;
  bool too_large = false;
};

// The wanted bytes, as one or more responses bring them. It knows nothing of the network. Two
// responses may overlap, since it takes them only from one state of the object.
class Download {
 public:
  // What a response's writer keeps.
  struct Pen {
    uint64_t position = 0;  // In the object.
    uint64_t edition = 0;
  };

  // `name` is for messages.
  Download(std::string name, const Want& want) : name_(std::move(name)), want_(want) {}

  // What the next request should ask for, such as "0-99". Empty for the whole object.
  [[nodiscard]] std::string range() const;
  // For a status of 200, 206 or 416. Throws StorageError if the response cannot be used.
  Pen begin(const Head& head);
  // False if the rest of the response is of no use.
  bool write(Pen& pen, Bytes bytes);
  // The response has ended as its server meant it to.
  void end(const Pen& pen);

  [[nodiscard]] bool complete() const { return too_large_ || done_ == total_; }
  // What a broken response has brought that need not be asked for again.
  [[nodiscard]] uint64_t kept_bytes() const { return stamp_.tag != 0 ? done_ : 0; }
  // Requires complete().
  Fetched take();

 private:
  void reserve(uint64_t size);

  std::string name_;
  Want want_;
  Stamp stamp_;
  Buffer bytes_;
  uint64_t done_ = 0;
  uint64_t total_ = Want::kAll;
  // Rises when the download starts over, which disowns earlier responses.
  uint64_t edition_ = 0;
  bool too_large_ = false;
};

[[noreturn]] void fail_as_replaced(const std::string& name);

}  // namespace feedline::store
