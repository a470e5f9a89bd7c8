#include <algorithm>

#include "base/error.h"
#include "video/ffmpeg/parts.h"

namespace feedline::video::ffmpeg {
namespace {

class Module final : public Backend {
 public:
  [[nodiscard]] std::unique_ptr<Demuxer> demuxer(const io::Object& stored, const char* format,
                                                 bool probe) const override {
    return make_demuxer(stored, format, probe);
  }
  [[nodiscard]] std::unique_ptr<Scaler> scaler() const override { return make_scaler(); }
  [[nodiscard]] std::array<int, 4> coefficients(int matrix) const override {
    std::array<int, 4> values{};
    std::copy_n(sws_getCoefficients(matrix), values.size(), values.begin());
    return values;
  }
  [[nodiscard]] std::string version() const override { return av_version_info(); }
};

// A library's file name gives only its major version, and two things differ within one.
void check_release() {
  const unsigned found = avcodec_version();
  // An earlier release lacks the last fields of the structures.
  const bool earlier =
      found < AV_VERSION_INT(LIBAVCODEC_VERSION_MAJOR, LIBAVCODEC_VERSION_MINOR, 0);
  // 6.1 moved the display matrix, so a module for 6.0 would silently leave frames on their side.
  constexpr unsigned kMatrixMoved = AV_VERSION_INT(60, 30, 100);
  if (earlier || (LIBAVCODEC_VERSION_INT < kMatrixMoved && found >= kMatrixMoved)) {
    throw Unavailable(std::string("a module for " LIBAVCODEC_IDENT " does not suit FFmpeg ") +
                      av_version_info());
  }
}

// Never destroyed, since threads may still be decoding while the process ends.
const Module* const the_module = new Module;  // NOLINT(bugprone-throwing-static-initialization)

}  // namespace
}  // namespace feedline::video::ffmpeg

const feedline::video::Backend* feedline_video_backend() {
  feedline::video::ffmpeg::check_release();
  return feedline::video::ffmpeg::the_module;
}
