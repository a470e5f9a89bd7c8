#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "video/backend.h"
#include "video/index.h"

namespace feedline::video {

// A stream's packets on their way to becoming an Index.
class Listing {
 public:
  struct Item {
    Index::Entry entry;
    int64_t pts = kNoTime;
    int64_t dts = kNoTime;
    uint32_t duration = 0;
    bool discarded = false;
    // Decoding can begin here.
    bool start = false;
  };

  // A vector would need twice the memory as it grows.
  using Items = std::deque<Item>;

  // Throws TooLarge past kMostPackets.
  Item& add(const Packet& packet);
  [[nodiscard]] Items& items() { return items_; }
  [[nodiscard]] int32_t size() const { return static_cast<int32_t>(items_.size()); }

  // `order` has the packet of each decoded frame, discarded or not, in the order of display. Fills
  // in all but what headers and pixels tell. Throws BadData if nothing is displayed.
  [[nodiscard]] Index index(Numbering numbering, const std::vector<int32_t>& order,
                            const Stream& stream) const;

 private:
  [[nodiscard]] Timeline timeline(const std::vector<int32_t>& shown, const Stream& stream) const;

  Items items_;
};

}  // namespace feedline::video
