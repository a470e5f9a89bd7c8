// The ffmpeg program judges the frames, in tests/video. Here the sanitizers watch the engine.
#include <gtest/gtest.h>

#include <array>
#include <fstream>
#include <iterator>
#include <string>

#include "exercise_video.h"
#include "scratch_folder.h"
#include "video/backend.h"

namespace feedline::video {
namespace {

struct Specimen {
  const char* name;
  const char* options;
};

std::vector<uint8_t> encoded_by_ffmpeg(const Specimen& specimen) {
  const ScratchFolder folder;
  const std::string path = folder.path() / specimen.name;
  const std::string command =
      std::string("ffmpeg -nostdin -v error -f lavfi -i testsrc2=s=64x48:d=0.5 -g 5 -threads 1 ") +
      specimen.options + " '" + path + "'";
  EXPECT_EQ(std::system(command.c_str()), 0) << command;  // NOLINT(bugprone-command-processor)
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

TEST(Videos, ChangedBytesGiveFramesOrAnError) {
  try {
    backend();
  } catch (const Unavailable& error) {
    GTEST_SKIP() << error.what();
  }
  std::minstd_rand random(1);
  for (const Specimen& specimen : std::array<Specimen, 7>{{
           {"h264.mp4", "-c:v libx264 -x264-params open-gop=1"},
           {"h264.ts", "-c:v libx264 -pix_fmt yuv422p10le"},
           {"hevc.mkv", "-c:v libx265 -x265-params log-level=none:pools=none"},
           {"av1.mp4", "-c:v libaom-av1 -cpu-used 8"},
           {"vp9.webm", "-c:v libvpx-vp9 -s 61x47"},
           {"mpeg4.avi", "-c:v mpeg4 -bf 2"},
           {"animated.gif", ""},
       }}) {
    const std::vector<uint8_t> whole = encoded_by_ffmpeg(specimen);
    ASSERT_TRUE(exercise_video(whole)) << specimen.name;
    std::array<int, 2> outcomes{};
    for (int round = 0; round < 60; ++round) {
      std::vector<uint8_t> changed = whole;
      for (int count = 1 << (round % 6); count > 0; --count) {
        changed[random() % changed.size()] = static_cast<uint8_t>(random());
      }
      if (round % 10 == 0) changed.resize(random() % changed.size());
      ++outcomes.at(exercise_video(changed) ? 1 : 0);
    }
    EXPECT_GT(std::ranges::min(outcomes), 0) << specimen.name;
  }
}

}  // namespace
}  // namespace feedline::video
