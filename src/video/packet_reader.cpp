#include "video/packet_reader.h"

#include <cstring>
#include <utility>

namespace feedline::video {

Buffer read_in_place(const io::Object& stored, const Index::Entry& entry) {
  const auto position = static_cast<uint64_t>(entry.position);
  const auto bytes = static_cast<size_t>(entry.bytes);
  if (position > stored.size() || bytes > stored.size() - position) {
    throw BadData("it is truncated: its table lists frames past its end. Fetch it again");
  }
  Buffer data = Buffer::scratch(bytes);
  if (stored.read_at(position, {data.data(), bytes}) != bytes) io::fail_as_changed(stored.name());
  std::memset(data.data() + bytes, 0, Buffer::kSlackBytes);  // FFmpeg's parsers read on.
  return data;
}

PacketReader::PacketReader(const io::Object& stored, const Index& index, bool in_place,
                           std::unique_ptr<Demuxer> used, Opener open)
    : stored_(stored),
      index_(index),
      in_place_(in_place),
      demuxer_(std::move(used)),
      open_(std::move(open)) {}

void PacketReader::go_to(const Index::Start& start) {
  start_ = start;
  wanted_ = start.packet;
}

bool PacketReader::is(const Packet* packet, int32_t number) const {
  return packet != nullptr && std::cmp_equal(packet->data.size(), index_.packets[number].bytes);
}

// Null if the demuxer misses the start, which its own index or a guess may make it do.
const Packet* PacketReader::sought() {
  const int64_t position = index_.packets[wanted_].position;
  // Packets that share a position cannot be told apart.
  if (position < 0 || index_.packets[wanted_ - 1].position == position) return nullptr;
  at_ = INT32_MAX;
  if (!demuxer_->seek(position, start_.ticks)) return nullptr;
  const Packet* packet = demuxer_->next();
  while (packet != nullptr && packet->position < position) packet = demuxer_->next();
  return is(packet, wanted_) && packet->position == position ? packet : nullptr;
}

// By counting, from the first packet if need be.
const Packet* PacketReader::reached() {
  int32_t at = std::exchange(at_, INT32_MAX);
  if (at > wanted_) {
    demuxer_ = open_();
    at = 0;
  }
  while (at++ < wanted_) demuxer_->next();
  return demuxer_->next();
}

Packet PacketReader::next() {
  if (in_place_) {
    const Index::Entry& entry = index_.packets[wanted_++];
    data_ = read_in_place(stored_, entry);
    return {.data = data_.bytes(), .key = entry.key};
  }
  constexpr int32_t kWorthASeek = 32;
  const bool near = wanted_ == 0 || (at_ <= wanted_ && wanted_ - at_ < kWorthASeek);
  const Packet* packet = nullptr;
  if (!near && seeks_work_ && wanted_ == start_.packet) packet = sought();
  if (packet == nullptr) packet = reached();
  if (!is(packet, wanted_)) {
    // After a seek, a stream may be cut into other packets.
    seeks_work_ = false;
    at_ = INT32_MAX;
    packet = reached();
  }
  if (!is(packet, wanted_)) io::fail_as_changed(stored_.name());
  at_ = ++wanted_;
  return *packet;
}

}  // namespace feedline::video
