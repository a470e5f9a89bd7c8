#include "scan/survey.h"

#include <algorithm>
#include <stdexcept>

#include "base/error.h"
#include "dataset/video_cells.h"
#include "io/url.h"

namespace feedline::scan {

Survey::Survey(std::shared_ptr<const SampleReader> reader, std::vector<std::string> captions,
               Check check, int64_t most_pixels)
    : reader_(std::move(reader)),
      caption_columns_(std::move(captions)),
      check_(check),
      most_pixels_(most_pixels),
      captions_(caption_columns_.size()) {}

void Survey::begin_round(std::vector<uint64_t> samples) {
  if (std::ranges::any_of(samples, [&](uint64_t each) { return each >= reader_->size(); }))
    throw std::out_of_range("the source has no sample of that number");
  round_ = std::move(samples);
  found_.assign(round_.size(), {});
  next_ = 0;
}

std::optional<Sample> Survey::next() {
  while (!stopped_) {
    const size_t place = next_++;
    if (place >= round_.size()) break;
    Found& found = found_[place];
    Sample sample = reader_->begin(round_[place]);
    if (sample.faults.empty()) {
      for (const std::string& column : caption_columns_)
        found.captions.push_back(caption_lengths(sample.value(column)));
    }
    if (find_in_files(sample, found.images)) continue;
    reader_->add_media(sample);
    recognise(sample, check_, most_pixels_);
    for (const auto& medium : sample.media) {
      if (medium->header) found.images.push_back(*medium->header);
    }
    found.has_no_media = sample.media.empty() && sample.faults.empty();
    if (!sample.faults.empty() || found.images.size() < sample.media.size()) return sample;
  }
  return std::nullopt;
}

bool Survey::find_in_files(const Sample& sample, std::vector<Header>& images) const {
  const std::vector<std::string> paths = reader_->paths_of(sample);
  const auto is_local_image = [](const std::string& path) {
    return dataset::has_image_extension(path) && !io::is_url(path);
  };
  if (paths.empty() || !std::ranges::all_of(paths, is_local_image)) return false;
  try {
    for (const std::string& path : paths) {
      const auto header = plain_header(*io::open_object(path), check_, most_pixels_);
      if (!header) break;
      images.push_back(*header);
    }
  } catch (const Error&) {
    // The source words it better.
    images.clear();
  }
  if (images.size() < paths.size()) images.clear();
  return !images.empty();
}

void Survey::count(const Header& image) {
  constexpr size_t kMostResolutions = 1 << 16;
  std::pair resolution(image.size.width, image.size.height);
  if (images_.resolutions.size() >= kMostResolutions && !images_.resolutions.contains(resolution))
    resolution = {0, 0};
  ++images_.resolutions[resolution];
  ++images_.formats[image.format];
  ++images_.modes[image.mode];
  ++images_.orientations[image.orientation];
  images_.width.add(image.size.width);
  images_.height.add(image.size.height);
  images_.size_bytes.add(static_cast<double>(image.size_bytes));
}

void Survey::end_round() {
  for (const Found& found : found_) {
    if (found.has_no_media) ++without_media_;
    for (const Header& image : found.images) count(image);
    for (size_t column = 0; column < found.captions.size(); ++column) {
      CaptionCounts& counts = captions_[column];
      for (const TextLength& length : found.captions[column]) {
        if (length.words == 0) {
          ++counts.empty;
        } else {
          counts.characters.add(static_cast<double>(length.characters));
          counts.words.add(static_cast<double>(length.words));
        }
      }
    }
  }
  round_.clear();
  found_.clear();
}

}  // namespace feedline::scan
