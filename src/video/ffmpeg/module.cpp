#include <algorithm>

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

// Never destroyed, since threads may still be decoding while the process ends.
const Module* const the_module = new Module;  // NOLINT(bugprone-throwing-static-initialization)

}  // namespace
}  // namespace feedline::video::ffmpeg

const feedline::video::Backend* feedline_video_backend() {
  return feedline::video::ffmpeg::the_module;
}
