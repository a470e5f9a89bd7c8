#include <algorithm>

#include "image/source.h"
#include "video/listing.h"
#include "video/raster.h"
#include "video/survey.h"

namespace feedline::video {
namespace {

class FrameCounter {
 public:
  FrameCounter(Demuxer& demuxer, int64_t max_pixels)
      : demuxer_(demuxer),
        max_pixels_(max_pixels),
        decoder_(demuxer.decoder({demuxer.stream().delay, max_pixels})) {}

  Index count() {
    while (const Packet* const packet = demuxer_.next()) {
      listing_.add(*packet).start = packet->key;
      faults_.push_back(packet->corrupt ? Fault::kInContainer : Fault::kNone);
      decoder_->send(*packet, listing_.size() - 1, false);
      collect();
    }
    if (listing_.size() > 0) {
      decoder_->finish();
      collect();
    }
    if (order_.empty() && cause_) {
      throw BadData("none of its frames can be decoded (" + *cause_ + "). Fetch it again");
    }
    Index index = listing_.index(Numbering::kDecoded, order_, demuxer_.stream());
    index.delay = demuxer_.stream().delay;
    index.adopt(first_);
    mark_damage();
    index.witnesses = std::move(witnesses_);
    return index;
  }

 private:
  enum class Fault : uint8_t { kNone, kInContainer, kInDecoding };

  void collect() {
    while (const Frame* const frame = decoder_->receive()) {
      if (order_.size() == kMostPackets) throw BadData("it never ends. Remove it from the data");
      const int32_t packet = frame->packet(listing_.size() - 1);
      order_.push_back(packet);
      if (frame->damaged) faults_[packet] = Fault::kInDecoding;
      if (listing_.items()[packet].discarded) continue;
      const Raster& raster = frame->raster;
      image::check_pixel_limit(raster.size, max_pixels_);
      if (witnesses_.empty()) first_ = {.size = raster.size, .pixel_format = raster.format.name};
      witnesses_.push_back({digest_of(raster)});
    }
    if (const auto trouble = decoder_->trouble()) {
      faults_.back() = Fault::kInDecoding;
      if (!cause_) cause_ = trouble;
    }
  }

  // For each packet, whether it or one since the last keyframe is at fault.
  [[nodiscard]] std::vector<bool> spoilt_packets() {
    // Joined transport streams have a break in their counters, which is blamed on the last packets
    // of the first. Nothing is lost there.
    constexpr int32_t kJoint = 3;
    const Listing::Items& items = listing_.items();
    std::vector<bool> spoilt(items.size());
    // A recording that starts inside a group of pictures fails until its first keyframe, and in the
    // frames that lead that one.
    const int64_t first_pts = items[order_.front()].pts;
    const auto later = std::find_if(
        items.begin() + order_.front() + 1, items.end(), [&](const Listing::Item& item) {
          return item.entry.key || item.pts == kNoTime || item.pts >= first_pts;
        });
    std::fill(faults_.begin() + order_.front() + 1, faults_.begin() + (later - items.begin()),
              Fault::kNone);
    for (int32_t packet = order_.front(); packet < listing_.size(); ++packet) {
      const auto near = items.begin() + packet;
      const bool joint = faults_[packet] == Fault::kInContainer &&
                         std::any_of(near, near + std::min(kJoint + 1, listing_.size() - packet),
                                     [](const Listing::Item& item) { return item.entry.key; });
      spoilt[packet] = (faults_[packet] != Fault::kNone && !joint) ||
                       (packet > 0 && spoilt[packet - 1] && !items[packet].entry.key);
    }
    return spoilt;
  }

  void mark_damage() {
    const std::vector<bool> spoilt = spoilt_packets();
    bool damaged = false;
    size_t frame = 0;
    for (const int32_t packet : order_) {
      const Listing::Item& item = listing_.items()[packet];
      // Frames that lead a keyframe are made from those before it.
      damaged = spoilt[packet] || (damaged && !item.entry.key);
      if (!item.discarded) witnesses_[frame++].damaged = damaged;
    }
  }

  Demuxer& demuxer_;
  int64_t max_pixels_;
  std::unique_ptr<Decoder> decoder_;
  Listing listing_;
  std::vector<Fault> faults_;
  std::vector<int32_t> order_;
  std::vector<Index::Witness> witnesses_;
  Headers first_;
  std::optional<std::string> cause_;
};

}  // namespace

Index survey_frames(Demuxer& demuxer, int64_t max_pixels) {
  return FrameCounter(demuxer, max_pixels).count();
}

}  // namespace feedline::video
