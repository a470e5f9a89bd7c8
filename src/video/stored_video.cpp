#include "video/stored_video.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "video/container.h"
#include "video/frame_source.h"
#include "video/index_cache.h"
#include "video/player.h"
#include "video/selection.h"
#include "video/survey.h"

namespace feedline::video {
namespace {

// Whether making it again would cost as much as decoding a few frames does.
bool worth_remembering(const Index& index, const io::Object& stored) {
  return index.numbering == Numbering::kDecoded || index.packets.size() > 10000 ||
         (index.numbering == Numbering::kPackets && stored.size() > uint64_t{16} << 20);
}

class StoredVideo final : public Video {
 public:
  StoredVideo(std::shared_ptr<const io::Object> stored, int64_t max_pixels, Numbering dearest)
      : stored_(std::move(stored)),
        container_(recognise(*stored_)),
        max_pixels_(max_pixels),
        dearest_(dearest) {
    number(Numbering::kIndex);
  }

  [[nodiscard]] const Description& description() const override { return description_; }
  [[nodiscard]] const Timeline& timeline() const override { return index_->timeline; }
  [[nodiscard]] Effort effort() const override { return effort_; }

  void read(const Request& request, const Take& take) override {
    if (request.frames.empty()) return;
    check_frame(request.frames.front(), timeline());
    check_frame(request.frames.back(), timeline());
    try {
      player_->play(request, [&](size_t place, const Raster& raster) {
        if (!size_seen_ && turned(raster.size, description_.turn) != description_.size) {
          throw OtherSize();
        }
        image::check_pixel_limit(raster.size, max_pixels_);
        description_.pixel_format = raster.format.name;
        description_.matrix = raster.matrix;
        description_.full_range = raster.full_range;
        take(place, *frame_source(raster, description_, request, *scaler_));
      });
      return;
    } catch (const OtherSize&) {
      see_size();
    } catch (const Contradiction&) {
      renumber();
    }
    throw Revised("the video is not as its headers say");
  }

 private:
  struct OtherSize {};

  [[nodiscard]] std::unique_ptr<Demuxer> demuxer_for(Numbering numbering) const {
    return backend().demuxer(*stored_, container_.format, numbering == Numbering::kDecoded);
  }

  std::optional<Index> survey(Numbering numbering, Demuxer& demuxer) {
    if (numbering == Numbering::kIndex) return survey_table(demuxer, *stored_, container_);
    if (numbering == Numbering::kPackets) return survey_packets(demuxer);
    Index index = survey_frames(demuxer, max_pixels_);
    effort_.decoded_frames += std::ssize(index.packets);
    return index;
  }

  // Uses the cheapest numbering, from `least` on, that can be trusted.
  void number(Numbering least) {
    const bool tabled = !container_.payloads.empty();
    // A revised index is kept apart, so that no opening depends on what an earlier one came to see.
    std::string identity = stored_->identity();
    if (!identity.empty()) identity += " from " + std::to_string(static_cast<int>(least));
    std::shared_ptr<const Index> index = remembered_index(identity);
    std::unique_ptr<Demuxer> demuxer = index ? demuxer_for(index->numbering) : nullptr;
    for (const auto numbering : {Numbering::kIndex, Numbering::kPackets, Numbering::kDecoded}) {
      if (index || numbering < least || (numbering == Numbering::kIndex && !tabled)) continue;
      if (numbering > dearest_) throw Declined("only decoding can number the file's frames");
      demuxer = demuxer_for(numbering);
      image::check_pixel_limit(demuxer->stream().size, max_pixels_);
      if (std::optional<Index> made = survey(numbering, *demuxer)) {
        index = std::make_shared<const Index>(std::move(*made));
        if (worth_remembering(*index, *stored_)) remember_index(identity, index);
      }
    }
    image::check_pixel_limit(index->size, max_pixels_);

    const Stream& stream = demuxer->stream();
    const std::optional<image::Transposition> turn = turn_for(stream.display_matrix);
    description_ = {.container = container_.format,
                    .codec = stream.codec,
                    .pixel_format = index->pixel_format,
                    .size = turned(index->size, turn),
                    .turn = turn,
                    .numbering = index->numbering,
                    .hides_frames = index->hides_frames,
                    .orderly = index->orderly,
                    .open_groups = std::ranges::any_of(
                        index->packets, [](const Index::Entry& entry) { return entry.leading; }),
                    .claims = stream.claims};
    index_ = std::move(index);
    const bool counted = index_->numbering == Numbering::kDecoded;
    packets_ =
        std::make_unique<PacketReader>(*stored_, *index_, tabled && !counted, std::move(demuxer),
                                       [this] { return demuxer_for(index_->numbering); });
    const Stage stage{*index_, *packets_, effort_, max_pixels_};
    player_ = counted ? counting_player(stage) : planning_player(stage);
    size_seen_ = counted;
    if (index_->size.width < 1 || index_->size.height < 1) see_size();
  }

  // Only the planning player finds contradictions, so there is a dearer numbering.
  void renumber() {
    number(index_->numbering == Numbering::kIndex ? Numbering::kPackets : Numbering::kDecoded);
  }

  // The first frame sets the size, and any others are scaled to it.
  void see_size() try {
    const std::array<int64_t, 1> first{};
    player_->play({.frames = first, .imitation = {}}, [&](size_t /*place*/, const Raster& raster) {
      image::check_pixel_limit(raster.size, max_pixels_);
      description_.size = turned(raster.size, description_.turn);
    });
    size_seen_ = true;
  } catch (const Contradiction&) {
    renumber();
  }

  std::shared_ptr<const io::Object> stored_;
  Container container_;
  int64_t max_pixels_;
  Numbering dearest_;
  std::unique_ptr<Scaler> scaler_ = backend().scaler();
  Effort effort_;
  Description description_;
  bool size_seen_ = false;
  std::shared_ptr<const Index> index_;
  std::unique_ptr<PacketReader> packets_;
  std::unique_ptr<Player> player_;
};

}  // namespace

std::unique_ptr<Video> stored_video(std::shared_ptr<const io::Object> stored, int64_t max_pixels,
                                    Numbering dearest) {
  return std::make_unique<StoredVideo>(std::move(stored), max_pixels, dearest);
}

}  // namespace feedline::video
