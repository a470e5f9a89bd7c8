#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "analysis/histogram.h"
#include "scan/captions.h"
#include "scan/sample_reader.h"

namespace feedline::scan {

struct ImageCounts {
  std::map<std::string_view, uint64_t> formats;
  std::map<std::string_view, uint64_t> modes;
  // By width and height. Past some thousands of them, new ones count as {0, 0}.
  std::map<std::pair<int, int>, uint64_t> resolutions;
  std::map<int, uint64_t> orientations;
  analysis::Histogram width;
  analysis::Histogram height;
  analysis::Histogram size_bytes;
};

struct CaptionCounts {
  // Those with no word. The histograms leave them out.
  uint64_t empty = 0;
  analysis::Histogram characters;
  analysis::Histogram words;
};

// Counts plain images and captions, in rounds, on its caller's threads. The counts do not depend on
// which thread took which sample.
class Survey {
 public:
  Survey(std::shared_ptr<const SampleReader> reader, std::vector<std::string> captions, Check check,
         int64_t most_pixels);

  // No thread may be in next() during either of these.
  void begin_round(std::vector<uint64_t> samples);
  void end_round();

  // Examines the round's samples until one has a fault, or a medium that is no plain image, and
  // gives that one. None once the round has no sample left. Thread-safe.
  [[nodiscard]] std::optional<Sample> next();
  void stop() {
    stopped_ = true;
    reader_->cancel();
  }

  [[nodiscard]] const ImageCounts& images() const { return images_; }
  [[nodiscard]] const std::vector<CaptionCounts>& captions() const { return captions_; }
  [[nodiscard]] uint64_t without_media() const { return without_media_; }

 private:
  struct Found {
    std::vector<Header> images;
    // For each column.
    std::vector<std::vector<TextLength>> captions;
    bool has_no_media = false;
  };

  // False, with none found, unless all of its media are files that are plain images.
  bool find_in_files(const Sample& sample, std::vector<Header>& images) const;
  void count(const Header& image);

  std::shared_ptr<const SampleReader> reader_;
  std::vector<std::string> caption_columns_;
  Check check_;
  int64_t most_pixels_;

  std::vector<uint64_t> round_;
  std::vector<Found> found_;
  std::atomic<size_t> next_ = 0;
  std::atomic<bool> stopped_ = false;

  ImageCounts images_;
  std::vector<CaptionCounts> captions_;
  uint64_t without_media_ = 0;
};

}  // namespace feedline::scan
