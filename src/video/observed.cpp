#include "video/observed.h"

#include <algorithm>
#include <string>
#include <utility>

#include "record/recorder.h"
#include "video/traits.h"

namespace feedline::video {
namespace {

thread_local uint64_t recorded_calls = 0;

// python/feedline/study/video.py reads these. They are interned at the first video, so that a job
// with none keeps the room for other names.
struct RecordedNames {
  record::Name engine = record::intern("feedline");
  record::Name format = record::intern("video format");
  record::Name length = record::intern("video length");
  record::Name duration = record::intern("video microseconds");
  record::Name rate = record::intern("video millihertz");
  record::Name interval = record::intern("keyframe interval");
  record::Name decoded = record::intern("frames decoded by feedline");
  record::Name used = record::intern("frames used by feedline");
};

const RecordedNames& recorded_names() {
  static const RecordedNames names;
  return names;
}

void record_fact(record::Name name, double value) {
  constexpr double kLargest = 1e18;
  const double rounded = value > 0 ? std::min(value + 0.5, kLargest) : 0;
  record::emit(record::Kind::kFact, name, record::now_ns(), static_cast<uint64_t>(rounded));
}

void record_traits(const Traits& traits) {
  const RecordedNames& names = recorded_names();
  const Description& it = traits.description;
  const std::string format = it.container + "\t" + it.codec + "\t" + std::to_string(it.size.width) +
                             "x" + std::to_string(it.size.height);
  record::emit(record::Kind::kNote, names.format, record::now_ns(), record::emit_text(format));
  const auto frames = static_cast<double>(traits.frames);
  record_fact(names.length, frames);
  record_fact(names.interval, static_cast<double>(traits.keyframe_interval));
  if (traits.duration_s <= 0) return;
  record_fact(names.duration, traits.duration_s * 1e6);
  record_fact(names.rate, frames / traits.duration_s * 1e3);
}

class ObservedVideo final : public Video {
 public:
  explicit ObservedVideo(std::unique_ptr<Video> video) : video_(std::move(video)) {}

  [[nodiscard]] const Description& description() const override { return video_->description(); }
  [[nodiscard]] const Timeline& timeline() const override { return video_->timeline(); }
  [[nodiscard]] Effort effort() const override { return video_->effort(); }

  void read(const Request& request, const Take& take) override {
    ++recorded_calls;
    record::Span span(record::Kind::kVideoDecode, recorded_names().engine);
    try {
      video_->read(request, take);
    } catch (...) {
      record_decoded();
      throw;
    }
    record_decoded();
    record_fact(recorded_names().used, static_cast<double>(request.frames.size()));
    span.set_value(request.frames.size());
  }

 private:
  // The first count includes what the opening decoded.
  void record_decoded() {
    const int64_t decoded = video_->effort().decoded_frames;
    record_fact(recorded_names().decoded,
                static_cast<double>(decoded - std::exchange(recorded_frames_, decoded)));
  }

  std::unique_ptr<Video> video_;
  int64_t recorded_frames_ = 0;
};

}  // namespace

std::unique_ptr<Video> observed(const std::function<std::unique_ptr<Video>()>& open) {
  if (!record::recording(record::Kind::kVideoOpen)) return open();
  record::Span span(record::Kind::kVideoOpen, recorded_names().engine);
  std::unique_ptr<Video> video = open();
  ++recorded_calls;
  const Traits traits = traits_of(*video);
  const Size size = traits.description.size;
  span.set_value(
      record::pack_size({static_cast<uint64_t>(size.width), static_cast<uint64_t>(size.height),
                         static_cast<uint64_t>(traits.frames)}));
  record_traits(traits);
  return std::make_unique<ObservedVideo>(std::move(video));
}

uint64_t observed_calls() {
  return recorded_calls;
}

}  // namespace feedline::video
