#include "video/stills.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <numeric>
#include <optional>
#include <stdexcept>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "image/open.h"
#include "video/observed.h"
#include "video/selection.h"

namespace feedline::video {
namespace {

using std::string_view_literals::operator""sv;

constexpr size_t kStillHeadBytes = 16;

struct StillSignature {
  size_t offset;
  std::string_view bytes;
  std::string_view codec;
};

// A GIF may move, so it is left to FFmpeg.
constexpr std::array<StillSignature, 11> kStillSignatures = {{
    {0, "\xff\xd8\xff", "mjpeg"},
    {0, "\x89PNG", "png"},
    {8, "WEBP", "webp"},
    {0, "BM", "bmp"},
    {0, "II*\0"sv, "tiff"},
    {0, "MM\0*"sv, "tiff"},
    {4, "jP  ", "jpeg2000"},
    {4, "ftypavif", "av1"},
    {4, "ftypheic", "hevc"},
    {4, "ftypheix", "hevc"},
    {4, "ftypmif1", "hevc"},
}};

// FFmpeg's name for it. Empty unless the bytes start as an image does.
std::string_view still_codec(Bytes head) {
  const std::string_view text = text_of(head);
  for (const auto& [offset, bytes, codec] : kStillSignatures) {
    if (text.substr(std::min(offset, text.size())).starts_with(bytes)) return codec;
  }
  const bool is_pnm = text.size() > 2 && text[0] == 'P' && text[1] >= '1' && text[1] <= '6' &&
                      std::isspace(head[2]) != 0;
  return is_pnm ? "ppm" : "";
}

bool is_still(const io::Object& file) {
  std::array<uint8_t, kStillHeadBytes> head{};
  return !still_codec(std::span(head).first(file.read_at(0, head))).empty();
}

// A photo may hold two previews side by side, and says so with "MPF" if images follow it.
bool is_jpeg_stream(Bytes encoded) {
  constexpr std::string_view kEndAndStart = "\xff\xd9\xff\xd8\xff";
  const std::string_view text = text_of(encoded);
  const size_t first = text.find(kEndAndStart);
  return first != std::string_view::npos && text.rfind(kEndAndStart) != first &&
         text.substr(0, first).find("MPF\0"sv) == std::string_view::npos;
}

// One encoded image.
class Picture {
 public:
  Picture(const io::Object& file, const Opening& opening, bool alone)
      : name_(file.name()), opening_(opening), alone_(alone) {
    if (file.size() > image::kMostFileBytes) {
      throw TooLarge("the image " + name_ + " is past the limit of 1 GiB. Shrink it");
    }
    encoded_ = Buffer(file.size());
    encoded_.shrink(file.read_at(0, {encoded_.data(), encoded_.size()}));
    if (alone && codec() == "mjpeg" && is_jpeg_stream(encoded_.bytes())) {
      throw BadData("it is a bare stream of JPEG frames. Put it in an AVI with `ffmpeg -c copy`");
    }
    try {
      if (!opening.decodes_jpeg && codec() == "mjpeg") throw Declined("Pillow's JPEG differs");
      source_ = image::open(Buffer::copy_of(encoded_.bytes()), opening.max_pixels);
    } catch (const Declined&) {
      fall_back();
    }
  }

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::string_view codec() const { return still_codec(encoded_.bytes()); }
  [[nodiscard]] const image::Source& source() const { return *source_; }

  // Call it while a Declined is being handled.
  void fall_back() {
    if (!opening_.fallback) throw;
    auto decoded = opening_.fallback(encoded_.bytes(), name_, alone_);
    if (source_ && decoded->size() != source_->size()) {
      throw BadData("the image " + name_ + " is damaged. Replace it");
    }
    source_ = std::move(decoded);
  }

 private:
  std::string name_;
  const Opening& opening_;
  bool alone_;
  Buffer encoded_;
  std::shared_ptr<const image::Source> source_;
};

// Shows a gray image as RGB.
class StillFrame final : public image::Source {
 public:
  explicit StillFrame(const Source& stored) : Source(stored.size(), 3), stored_(stored) {}

  [[nodiscard]] int most_reduction() const override { return stored_.most_reduction(); }
  [[nodiscard]] Pixels decode(const Rect& region, int reduction) const override {
    Pixels pixels = stored_.decode(region, reduction);
    if (pixels.view.channels == 1) pixels.view = pixels.view.repeated(3);
    return pixels;
  }

 private:
  const Source& stored_;
};

class Stills final : public Video {
 public:
  Stills(Files files, Opening opening)
      : files_(std::move(files)), opening_(std::move(opening)), first_(picture(0)) {
    constexpr int64_t kPartsOfAFrame = 1'000'000;
    const int64_t rate = std::max<int64_t>(std::llround(opening_.stills_fps * kPartsOfAFrame), 1);
    const int64_t common = std::gcd(rate, kPartsOfAFrame);
    timeline_.tick = {kPartsOfAFrame / common, rate / common};
    timeline_.ticks.resize(files_.count);
    std::iota(timeline_.ticks.begin(), timeline_.ticks.end(), 0);
    timeline_.end_ticks = timeline_.frames();
    timeline_.keyframes = timeline_.ticks;
    description_.container = "image2";
    description_.codec = first_.codec();
    description_.size = first_.source().size();
  }

  [[nodiscard]] const Description& description() const override { return description_; }
  [[nodiscard]] const Timeline& timeline() const override { return timeline_; }
  [[nodiscard]] Effort effort() const override { return effort_; }

  void read(const Request& request, const Take& take) override {
    if (request.imitation) throw std::invalid_argument("images are not converted by swscale");
    for (size_t place = 0; place < request.frames.size(); ++place) {
      const int64_t frame = request.frames[place];
      check_frame(frame, timeline_);
      std::optional<Picture> later;
      Picture& chosen = frame == 0 ? first_ : later.emplace(picture(frame));
      if (chosen.source().size() != description_.size) {
        throw BadData("its frames differ in size: " + first_.name() + " is " +
                      size_text(description_.size) + ", and " + chosen.name() + " is " +
                      size_text(chosen.source().size()) +
                      ". Remove what is no frame, or read the images with fl.Image");
      }
      ++effort_.decoded_frames;
      try {
        take(place, StillFrame(chosen.source()));
      } catch (const Declined&) {
        // Damage may show only as the pixels are decoded.
        chosen.fall_back();
        take(place, StillFrame(chosen.source()));
      }
    }
  }

 private:
  [[nodiscard]] Picture picture(size_t number) const {
    return {*files_.open(number), opening_, files_.count == 1};
  }

  Files files_;
  Opening opening_;
  Picture first_;
  Description description_;
  Timeline timeline_;
  Effort effort_;
};

}  // namespace

std::unique_ptr<Video> open_files(Files files, Opening opening) {
  if (files.count == 0) {
    throw BadData("it holds no images to be its frames. Add them, or leave it out");
  }
  if (files.count == 1) {
    std::shared_ptr<const io::Object> file = files.open(0);
    if (!is_still(*file)) return open(std::move(file), opening.max_pixels);
  }
  return observed([&] { return std::make_unique<Stills>(std::move(files), std::move(opening)); });
}

}  // namespace feedline::video
