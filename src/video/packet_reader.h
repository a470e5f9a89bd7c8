#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "video/backend.h"
#include "video/index.h"

namespace feedline::video {

// Gives a stream's packets by their numbers.
class PacketReader {
 public:
  using Opener = std::function<std::unique_ptr<Demuxer>()>;

  // `used` is a demuxer in any state, and `open` makes another like it. With `in_place`, packets
  // are whole stretches of `stored`. `stored` and `index` must outlive the reader.
  PacketReader(const io::Object& stored, const Index& index, bool in_place,
               std::unique_ptr<Demuxer> used, Opener open);

  [[nodiscard]] const Demuxer& demuxer() const { return *demuxer_; }
  // The next call of next() is to give this packet.
  void go_to(const Index::Start& start);
  // Requires that there is one. Valid until the next call.
  Packet next();

 private:
  [[nodiscard]] bool is(const Packet* packet, int32_t number) const;
  const Packet* sought();
  const Packet* reached();

  const io::Object& stored_;
  const Index& index_;
  bool in_place_;
  std::unique_ptr<Demuxer> demuxer_;
  Opener open_;
  Index::Start start_;
  int32_t wanted_ = 0;
  // The packet that the demuxer gives next.
  int32_t at_ = INT32_MAX;
  bool seeks_work_ = true;
  Buffer data_;
};

// Throws BadData if the file is too short.
Buffer read_in_place(const io::Object& stored, const Index::Entry& entry);

}  // namespace feedline::video
