#include <gtest/gtest.h>

#include <array>
#include <cstdlib>
#include <random>
#include <vector>

#include "exercise.h"
#include "image/jpeg/libjpeg.h"
#include "kernels/targets.h"

namespace feedline {
namespace {

using Data = std::vector<uint8_t>;

constexpr Size kSize{75, 53};
constexpr size_t kRowBytes = size_t{3} * kSize.width;

// The number picks the subsampling, quality, restarts, tables and progression.
Data make_jpeg(int variant) {
  jpeg_compress_struct jpeg{};
  jpeg_error_mgr errors{};
  jpeg.err = jpeg_std_error(&errors);
  jpeg_create_compress(&jpeg);
  Data file(size_t{1} << 17);
  uint8_t* start = file.data();
  unsigned long size = file.size();
  jpeg_mem_dest(&jpeg, &start, &size);
  jpeg.image_width = kSize.width;
  jpeg.image_height = kSize.height;
  jpeg.input_components = 3;
  jpeg.in_color_space = JCS_RGB;
  jpeg_set_defaults(&jpeg);
  jpeg_set_quality(&jpeg, variant % 3 == 0 ? 100 : 40, TRUE);
  jpeg.comp_info[0].h_samp_factor = 1 + (variant & 1);
  jpeg.comp_info[0].v_samp_factor = 1 + (variant >> 1 & 1);
  jpeg.restart_interval = variant & 4;
  jpeg.optimize_coding = variant >> 3 & 1;
  if (variant % 5 == 4) jpeg_simple_progression(&jpeg);
  jpeg_start_compress(&jpeg, TRUE);
  std::minstd_rand random(variant + 1);
  Data row(kRowBytes);
  for (int y = 0; y < kSize.height; ++y) {
    for (uint8_t& sample : row) sample = static_cast<uint8_t>(random() % (1 + y * 4));
    uint8_t* pointer = row.data();
    jpeg_write_scanlines(&jpeg, &pointer, 1);
  }
  jpeg_finish_compress(&jpeg);
  jpeg_destroy_compress(&jpeg);
  file.resize(size);
  return file;
}

Data decode_with_libjpeg_alone(const Data& file) {
  jpeg_decompress_struct jpeg{};
  jpeg_error_mgr errors{};
  jpeg.err = jpeg_std_error(&errors);
  jpeg_create_decompress(&jpeg);
  jpeg_mem_src(&jpeg, file.data(), file.size());
  jpeg_read_header(&jpeg, TRUE);
  jpeg_start_decompress(&jpeg);
  Data pixels(kRowBytes * kSize.height);
  for (size_t y = 0; y < kSize.height; ++y) {
    uint8_t* row = &pixels[y * kRowBytes];
    jpeg_read_scanlines(&jpeg, &row, 1);
  }
  jpeg_destroy_decompress(&jpeg);
  return pixels;
}

TEST(Jpeg, EqualsLibjpegAloneOnEveryTarget) {
  for (const std::string& target : kernels::targets()) {
    kernels::use_target(target);
    for (int variant = 0; variant < 16; ++variant) {
      const Data file = make_jpeg(variant);
      Data pixels(kRowBytes * kSize.height);
      image::render(*image::open(Buffer::copy_of(file), 1 << 18), image::Plan(kSize, 3),
                    image::Precision::kExact, {pixels.data(), Layout::kInterleaved, {}});
      EXPECT_EQ(pixels, decode_with_libjpeg_alone(file)) << target << ", variant " << variant;
    }
  }
  kernels::use_target(kernels::targets().front());
}

TEST(Jpeg, DamageIsDecodedOrDeclined) {
  std::minstd_rand random(1);
  std::array<int, 2> outcomes{};
  for (int variant = 0; variant < 16; ++variant) {
    const Data intact = make_jpeg(variant);
    for (int round = 0; round < 600; ++round) {
      Data file = intact;
      for (int change = 0; change <= round % 3; ++change) {
        const size_t reach = round % 2 == 0 ? std::min<size_t>(700, file.size()) : file.size();
        file[random() % reach] = static_cast<uint8_t>(random());
      }
      if (round % 10 == 0) file.resize(random() % file.size());
      ++outcomes.at(exercise_decoders(file) ? 1 : 0);
    }
  }
  EXPECT_GT(outcomes[0], 1000);
  EXPECT_GT(outcomes[1], 1000);
}

}  // namespace
}  // namespace feedline
