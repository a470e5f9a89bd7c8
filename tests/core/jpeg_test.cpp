#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <random>
#include <tuple>
#include <vector>

#include "exercise.h"
#include "image/jpeg/libjpeg.h"
#include "kernels/huffman.h"
#include "kernels/targets.h"

namespace feedline {
namespace {

using Data = std::vector<uint8_t>;

constexpr Size kSize{75, 53};
constexpr size_t kRowBytes = size_t{3} * kSize.width;

// The number picks the subsampling, quality, restarts, tables and progression.
Data make_jpeg(int variant, Size image_size = kSize) {
  jpeg_compress_struct jpeg{};
  jpeg_error_mgr errors{};
  jpeg.err = jpeg_std_error(&errors);
  jpeg_create_compress(&jpeg);
  Data file((size_t{1} << 12) + (image_size.area() * 8));
  uint8_t* start = file.data();
  unsigned long size = file.size();
  jpeg_mem_dest(&jpeg, &start, &size);
  jpeg.image_width = image_size.width;
  jpeg.image_height = image_size.height;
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
  Data row(size_t{3} * image_size.width);
  for (int y = 0; y < image_size.height; ++y) {
    for (uint8_t& sample : row) sample = static_cast<uint8_t>(random() % (1 + y % 64 * 4));
    uint8_t* pointer = row.data();
    jpeg_write_scanlines(&jpeg, &pointer, 1);
  }
  jpeg_finish_compress(&jpeg);
  jpeg_destroy_compress(&jpeg);
  file.resize(size);
  return file;
}

Data decode_with_libjpeg_alone(const Data& file, int reduction = 1) {
  jpeg_decompress_struct jpeg{};
  jpeg_error_mgr errors{};
  jpeg.err = jpeg_std_error(&errors);
  jpeg_create_decompress(&jpeg);
  jpeg_mem_src(&jpeg, file.data(), file.size());
  jpeg_read_header(&jpeg, TRUE);
  jpeg.scale_num = 1;
  jpeg.scale_denom = reduction;
  jpeg_start_decompress(&jpeg);
  const size_t row_bytes = size_t{3} * jpeg.output_width;
  Data pixels(row_bytes * jpeg.output_height);
  for (size_t y = 0; y < jpeg.output_height; ++y) {
    uint8_t* row = &pixels[y * row_bytes];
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

TEST(Jpeg, ACornerOfALargeFileEqualsLibjpegAtEveryReduction) {
  constexpr Size kLarge{768, 640};
  for (const int variant : {0, 1, 3, 8, 11, 15}) {
    const Data file = make_jpeg(variant, kLarge);
    const auto source = image::open(Buffer::copy_of(file), kLarge.area());
    for (const int reduction : {1, 2, 4, 8}) {
      const Size size{kLarge.width / reduction, kLarge.height / reduction};
      const Data whole = decode_with_libjpeg_alone(file, reduction);
      const Rect corner{size.width - 21, size.height - 19, size.width, size.height};
      const Pixels pixels = source->decode(corner, reduction);
      for (int y = 0; y < corner.height(); ++y) {
        const size_t at = 3 * static_cast<size_t>(((corner.top + y) * size.width) + corner.left);
        ASSERT_TRUE(std::equal(pixels.view.at(0, y), pixels.view.at(corner.width(), y), &whole[at]))
            << "variant " << variant << ", reduced by " << reduction << ", row " << y;
      }
    }
  }
}

// Codes of random lengths, for symbols that are mostly short runs and small values.
struct RandomCode {
  std::array<uint8_t, 16> counts{};
  std::array<uint8_t, 256> symbols{};

  RandomCode(std::minstd_rand& random, bool is_dc) {
    size_t free_codes = 1;
    for (uint8_t& count : counts) {
      free_codes *= 2;
      count = static_cast<uint8_t>(std::min<size_t>(free_codes - 1 - (random() % 2), 15));
      free_codes -= count;
    }
    for (uint8_t& symbol : symbols) {
      const auto zeros = is_dc ? 0 : random() % (random() % 4 == 0 ? 16 : 2);
      symbol = static_cast<uint8_t>((zeros * 16) + (random() % (random() % 4 == 0 ? 16 : 4)));
    }
  }
};

TEST(Jpeg, SkippingAnyBitsEndsWhereDecodingThemDoes) {
  std::minstd_rand random(2);
  Data data(2 * kernels::kMostUnitBytes);
  std::array<int, 2> outcomes{};
  for (int round = 0; round < 100; ++round) {
    const RandomCode dc_code(random, true);
    const RandomCode ac_code(random, false);
    const kernels::SymbolTable dc({dc_code.counts, dc_code.symbols});
    const kernels::AcTable ac({ac_code.counts, ac_code.symbols});
    const kernels::SkipTable skip(ac.symbols());
    for (uint8_t& byte : data) byte = static_cast<uint8_t>(random());
    for (size_t start = 0; start < 8 * kernels::kMostUnitBytes; start += 101) {
      const auto decode = [&](const kernels::SkipTable* table, int16_t* const* blocks) {
        uint32_t sum = 0;
        const kernels::BlockCoding coding{&dc, &ac, &sum, table};
        size_t position = start;
        const bool valid =
            kernels::decode_unit(data.data(), position, std::array{coding, coding}, blocks);
        return std::tuple(valid, position, sum);
      };
      std::array<int16_t, 64> block{};
      const auto decoded = decode(nullptr, std::array{block.data(), block.data()}.data());
      ASSERT_EQ(decode(&skip, nullptr), decoded);
      ASSERT_EQ(decode(nullptr, nullptr), decoded);
      ++outcomes.at(std::get<0>(decoded) ? 1 : 0);
    }
  }
  EXPECT_GT(outcomes[0], 1000);
  EXPECT_GT(outcomes[1], 1000);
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
