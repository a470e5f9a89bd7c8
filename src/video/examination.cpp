#include "video/examination.h"

#include <atomic>
#include <chrono>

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
  // A process's first opening also loads FFmpeg, which is no cost of that file.
  static std::atomic<bool> loaded = false;
  if (!loaded) loaded = open(stored) != nullptr;

  Examination found;
  for (const Sampler& sampler : samplers) {
    const auto start = std::chrono::steady_clock::now();
    const std::unique_ptr<Video> video = open(stored);
    const std::chrono::duration<double> opening = std::chrono::steady_clock::now() - start;
    if (found.trials.empty()) found.open_s = opening.count();
    found.trials.push_back(run_trial(*video, sampler, key));
    found.traits = traits_of(*video);
    found.keyframes = video->timeline().keyframes;
  }
  return found;
}

}  // namespace feedline::video
