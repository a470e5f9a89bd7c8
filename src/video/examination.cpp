#include "video/examination.h"

#include <chrono>

#include "video/backend.h"
#include "video/open.h"
#include "video/selection.h"

namespace feedline::video {
namespace {

Trial run_trial(Video& video, const Sampler& sampler, uint64_t key) {
  return settled([&] {
    const Selection selection(choose(sampler, video.timeline(), {}, key), video.timeline());
    const std::span<const int64_t> frames = selection.distinct();
    video.read({frames, image::Precision::kExact, std::nullopt, false},
               [](size_t /*place*/, const image::Source& /*frame*/) {});
    return Trial{{frames.begin(), frames.end()}, video.effort().decoded_frames};
  });
}

}  // namespace

Examination examine(const std::shared_ptr<const io::Object>& stored,
                    std::span<const Sampler> samplers, uint64_t key) {
  // Loading FFmpeg is no cost of that file.
  backend();

  Examination found;
  // Only the first opening is cold: a later one may find the index remembered.
  int64_t decoded_to_open = 0;
  for (const Sampler& sampler : samplers) {
    const auto start = std::chrono::steady_clock::now();
    const std::unique_ptr<Video> video = open(stored);
    const std::chrono::duration<double> opening = std::chrono::steady_clock::now() - start;
    const int64_t decoded = video->effort().decoded_frames;
    if (found.trials.empty()) {
      found.open_s = opening.count();
      decoded_to_open = decoded;
    }
    found.trials.push_back(run_trial(*video, sampler, key));
    found.trials.back().decoded_frames += decoded_to_open - decoded;
    found.traits = traits_of(*video);
    found.keyframes = video->timeline().keyframes;
  }
  return found;
}

}  // namespace feedline::video
