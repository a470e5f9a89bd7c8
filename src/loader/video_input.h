#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "dataset/source.h"
#include "video/sampling.h"
#include "video/stills.h"

namespace feedline::loader {

// One sample's video, not yet opened.
struct VideoInput {
  dataset::Cell cell;
  video::TimeRange range;
  // Once this is set, reads throw, which ends a long decode. It may be null.
  std::shared_ptr<const std::atomic<bool>> stop;

  // What an error should call it.
  [[nodiscard]] std::string name() const;
};

// The content of an input that is no list. It keeps `input` alive.
std::shared_ptr<const io::Object> file_of(const std::shared_ptr<const VideoInput>& input);

// The video keeps `input` alive. Throws as video::open_files does.
std::unique_ptr<video::Video> open_input(const std::shared_ptr<const VideoInput>& input,
                                         const video::Opening& opening);

}  // namespace feedline::loader
