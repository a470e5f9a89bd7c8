#include <utility>

#include "video/player.h"
#include "video/raster.h"

namespace feedline::video {
namespace {

class CountingPlayer final : public Player {
 public:
  explicit CountingPlayer(const Stage& stage) : index_(stage.index), stage_(stage) {}

  void play(const Request& request, const Show& show) override {
    for (size_t place = 0; place < request.frames.size(); ++place) {
      const int64_t frame = request.frames[place];
      const Index::Witness& witness = index_.witnesses[frame];
      if (witness.damaged) fail_as_damaged(frame, "the decoder reports errors");
      const Raster* raster = reach(frame);
      if (raster == nullptr || digest_of(*raster) != witness.digest) {
        // What the container calls a keyframe needs earlier packets after all.
        keyframes_work_ = false;
        coming_ = INT64_MAX;
        raster = reach(frame);
        if (raster == nullptr || digest_of(*raster) != witness.digest) {
          fail_as_damaged(frame, "it decodes differently each time");
        }
      }
      show(place, *raster);
    }
  }

 private:
  const Raster* reach(int64_t wanted) {
    const Index::Start& start = keyframes_work_ ? index_.start_for(wanted) : index_.starts.front();
    // An exception leaves the place unknown.
    int64_t coming = std::exchange(coming_, INT64_MAX);
    bool counting = true;
    if (coming > wanted || start.packet > next_) {
      // Some decoders remember more than a reset clears.
      decoder_ = stage_.new_decoder();
      stage_.packets.go_to(start);
      ++stage_.effort.seeks;
      next_ = start.packet;
      finished_ = false;
      coming = start.first_frame;
      counting = start.packet == 0;
    }
    while (const Frame* const frame = next_frame()) {
      const int32_t packet = frame->packet(next_ - 1);
      counting = counting || packet == start.packet;
      if (!counting || index_.packets[packet].frame < 0 || coming++ < wanted) continue;
      coming_ = coming;
      return &frame->raster;
    }
    return nullptr;
  }

  const Frame* next_frame() {
    while (true) {
      const Frame* const frame = decoder_->receive();
      if (frame != nullptr || finished_) return frame;
      finished_ = next_ == std::ssize(index_.packets);
      if (finished_) {
        decoder_->finish();
      } else {
        decoder_->send(stage_.packets.next(), next_, false);
        ++next_;
        ++stage_.effort.decoded_frames;
      }
    }
  }

  const Index& index_;
  Stage stage_;
  std::unique_ptr<Decoder> decoder_;
  int32_t next_ = 0;
  // The frame that the decoder gives next.
  int64_t coming_ = INT64_MAX;
  bool finished_ = false;
  bool keyframes_work_ = true;
};

}  // namespace

std::unique_ptr<Player> counting_player(const Stage& stage) {
  return std::make_unique<CountingPlayer>(stage);
}

}  // namespace feedline::video
