#include <algorithm>
#include <span>
#include <string>
#include <utility>

#include "video/inspector.h"
#include "video/player.h"

namespace feedline::video {
namespace {

// Wanted frames that one pass of the decoder gives.
struct Pass {
  const Index::Start* start = nullptr;
  std::span<const int64_t> frames;
  int32_t last_packet = 0;
};

// It goes on into the next group of pictures where a seek would pass over nothing.
Pass first_pass(const Index& index, std::span<const int64_t> frames) {
  Pass pass{&index.start_for(frames.front()), {}, index.packet_of[frames.front()]};
  size_t count = 1;
  while (count < frames.size() && index.start_for(frames[count]).packet <= pass.last_packet + 1) {
    pass.last_packet = std::max(pass.last_packet, index.packet_of[frames[count++]]);
  }
  pass.frames = frames.first(count);
  return pass;
}

class PlanningPlayer final : public Player {
 public:
  explicit PlanningPlayer(const Stage& stage) : index_(stage.index), stage_(stage) {
    const Stream& stream = stage.packets.demuxer().stream();
    inspector_ = inspector_for(stream.codec, stream.extradata);
  }

  void play(const Request& request, const Show& show) override {
    for (size_t done = 0; done < request.frames.size();) {
      const Pass pass = first_pass(index_, request.frames.subspan(done));
      const bool stay = request.more_follow && done + pass.frames.size() == request.frames.size();
      if (!std::exchange(paused_, false) || !leads_to(pass, request.rough)) begin(*pass.start);
      rough_ = request.rough;
      run(pass, stay, [&](size_t place, const Raster& raster) { show(done + place, raster); });
      done += pass.frames.size();
    }
  }

 private:
  [[nodiscard]] bool leads_to(const Pass& pass, bool rough) const {
    return rough == rough_ && pass.frames.front() > shown_ && pass.start->packet <= next_;
  }

  void begin(const Index::Start& start) {
    if (decoder_) {
      decoder_->reset();
    } else {
      decoder_ = stage_.new_decoder();
    }
    stage_.packets.go_to(start);
    ++stage_.effort.seeks;
    start_ = &start;
    next_ = start.packet;
    shown_ = start.first_frame - 1;
    finished_ = false;
  }

  // To `stay` is to leave the decoder with every later frame still to come.
  void run(const Pass& pass, bool stay, const Show& show) {
    const int32_t end = stay ? static_cast<int32_t>(index_.packets.size()) : pass.last_packet + 1;
    size_t place = 0;
    // Otherwise the decoder is emptied. That gives the last frames without any further packet, and
    // shows damage to those that they were made from.
    while (!stay || place < pass.frames.size()) {
      wanted_ = pass.frames[std::min(place, pass.frames.size() - 1)];
      const Frame* const frame = decoder_->receive();
      check_decoder();
      if (frame != nullptr) {
        if (!accept(*frame) || place == pass.frames.size() || shown_ < wanted_) continue;
        if (shown_ > wanted_) throw Contradiction();
        show(place++, frame->raster);
      } else if (finished_) {
        if (place < pass.frames.size()) throw Contradiction();
        return;
      } else if (next_ < end || (next_ == end && may_come_earlier(next_))) {
        feed(pass, stay);
      } else {
        decoder_->finish();
        finished_ = true;
      }
    }
    paused_ = true;
  }

  // A table may lack the order of display, and B-frames may begin long after the first packets.
  // If the stream allows them, only decoding the next packet shows where the last one belongs.
  [[nodiscard]] bool may_come_earlier(int32_t packet) const {
    return index_.numbering == Numbering::kIndex && index_.delay == 0 && decoder_->delay() > 0 &&
           packet < std::ssize(index_.packets) && !index_.packets[packet].key;
  }

  void feed(const Pass& pass, bool stay) {
    const int32_t number = next_++;
    const int64_t frame = index_.packets[number].frame;
    Packet packet = stage_.packets.next();
    const PacketTraits traits = inspector_->inspect(packet.data);
    const bool first = number == start_->packet;
    const bool key = first || index_.packets[number].key;
    if (index_.numbering == Numbering::kIndex &&
        (traits.irregular || traits.pictures != 1 || (key && traits.access == Access::kNone))) {
      throw Contradiction();
    }
    // Each joined part brings its parameter sets, but only at closed starts. Decoding with those of
    // another part often goes unreported.
    if (first && index_.inline_parameters && traits.access == Access::kOpen && !traits.parameters) {
      throw Contradiction();
    }
    const bool wanted = std::ranges::binary_search(pass.frames, frame) ||
                        (stay ? frame > pass.frames.back() : number > pass.last_packet);
    if (!wanted) packet.data = packet.data.first(traits.essential_bytes);
    if (packet.data.empty()) return;
    if (traits.holed) fail_as_damaged(wanted_, "a part of a picture is all zeros");

    std::vector<uint8_t> joined;
    // MPEG-4's decoder heeds only the first headers in a packet.
    if (first && (inspector_->ordering() != Ordering::kByType || traits.preamble.empty())) {
      joined = index_.preamble_for(*start_);
    }
    if (!joined.empty()) {
      joined.insert(joined.end(), packet.data.begin(), packet.data.end());
      packet.data = joined;
    }
    ++stage_.effort.decoded_frames;
    decoder_->send(packet, number, rough_);
  }

  // Whether a packet needs some from before this pass. No wanted frame needs such a packet.
  [[nodiscard]] bool orphaned(int32_t packet) const {
    const bool last = start_ == &index_.starts.back();
    return index_.packets[packet].leading && (last || packet < (start_ + 1)->packet);
  }

  void check_decoder() {
    const std::optional<std::string> trouble = decoder_->trouble();
    if (trouble && !orphaned(next_ - 1)) {
      // The table does not say where parameter sets lie.
      if (index_.numbering == Numbering::kIndex && next_ - 1 == start_->packet) {
        throw Contradiction();
      }
      fail_as_damaged(wanted_, *trouble);
    }
  }

  // Whether it is a frame that is displayed. If so, shown_ becomes its number.
  bool accept(const Frame& frame) {
    const int32_t packet = frame.packet(next_ - 1);
    if (orphaned(packet)) return false;
    if (frame.damaged) fail_as_damaged(wanted_, "a part of a picture is missing");
    const int32_t number = index_.packets[packet].frame;
    if (number < 0) return false;
    if (number <= shown_) throw Contradiction();
    shown_ = number;
    return true;
  }

  const Index& index_;
  Stage stage_;
  std::unique_ptr<Decoder> decoder_;
  std::unique_ptr<Inspector> inspector_;
  const Index::Start* start_ = nullptr;
  bool rough_ = false;
  int32_t next_ = 0;
  int64_t shown_ = -1;
  int64_t wanted_ = 0;
  bool finished_ = false;
  bool paused_ = false;
};

}  // namespace

std::unique_ptr<Player> planning_player(const Stage& stage) {
  return std::make_unique<PlanningPlayer>(stage);
}

void fail_as_damaged(int64_t frame, const std::string& cause) {
  throw BadData("it is damaged at or before frame " + std::to_string(frame) + " (" + cause +
                "). Fetch it again, or remove it from the data");
}

}  // namespace feedline::video
