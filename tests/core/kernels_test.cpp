// Pillow judges the values, in tests/loader. Here the sanitizers watch every target's memory.
#include <gtest/gtest.h>

#include <random>
#include <set>
#include <vector>

#include "image/render.h"
#include "kernels/float_resample.h"
#include "kernels/markers.h"
#include "kernels/resample.h"
#include "kernels/targets.h"
#include "kernels/yuv.h"

namespace feedline {
namespace {

using Data = std::vector<uint8_t>;

class Kernels : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { kernels::use_target(GetParam()); }
  void TearDown() override { kernels::use_target(kernels::targets().front()); }

  int below(int bound) { return static_cast<int>(random_() % bound); }
  Size any_size() { return {1 + below(70), 1 + below(70)}; }

  Data noise(int64_t count) {
    Data data(count);
    for (uint8_t& value : data) value = static_cast<uint8_t>(below(256));
    return data;
  }

  image::Step any_step(Size size) {
    switch (below(5)) {
      case 0:
        return image::Crop{Rect::of(any_size()).moved(below(40) - 20, below(40) - 20)};
      case 1:
        return image::Transpose{static_cast<image::Transposition>(below(7))};
      case 2:
        return image::Convert{1 + (2 * below(2))};
      default:
        return any_resize(size, any_size());
    }
  }

  image::Resize any_resize(Size from, Size to) {
    return {to, static_cast<kernels::Filter>(below(6)), Box::of(from),
            static_cast<image::PassOrder>(below(3)), static_cast<kernels::Weighting>(below(3))};
  }

  Pixels planar_noise(Size size) {
    Pixels pixels = Pixels::allocate(size, 3, Layout::kPlanar);
    std::ranges::copy(noise(static_cast<int64_t>(pixels.buffer.size())), pixels.buffer.data());
    return pixels;
  }

 private:
  std::minstd_rand random_{7};
};

Data rendered(const image::Source& source, const image::Plan& plan) {
  Data out(plan.size().area() * plan.channels());
  image::render(source, plan, image::Precision::kExact, {out.data(), Layout::kInterleaved, {}});
  return out;
}

TEST_P(Kernels, FusedStepsEqualTheSameStepsOneByOne) {
  for (int round = 0; round < 300; ++round) {
    const Size size = any_size();
    const auto source = image::DecodedSource::copy_of(noise(size.area() * 3), size, 3);
    image::Plan fused(size, 3);
    Data stepwise = rendered(*source, fused);
    for (int count = 0; count < 4; ++count) {
      const image::Step step = any_step(fused.size());
      stepwise = rendered(*image::DecodedSource::copy_of(stepwise, fused.size(), fused.channels()),
                          image::Plan(fused.size(), fused.channels()).then(step));
      fused = fused.then(step);
    }
    ASSERT_EQ(rendered(*source, fused), stepwise) << "round " << round;
  }
}

// The sum that the taps stand for, of one row or column.
uint8_t short_sum(const kernels::Taps& taps, int output, const uint8_t* in, ptrdiff_t stride) {
  const auto [first, count, pair_index] = taps.outputs[output];
  const int bits = taps.short_bits.value_or(kernels::kWeightBits);
  int sum = 1 << (bits - 1);
  for (int tap = 0; tap < count; ++tap) {
    const uint32_t pair = taps.pairs[pair_index + (tap / 2)].low;
    sum += in[(first + tap) * stride] * static_cast<int16_t>(pair >> (tap % 2 * 16));
  }
  return static_cast<uint8_t>(std::clamp(sum >> bits, 0, 255));
}

TEST_P(Kernels, ShortWeightsGiveTheirPlainSumAtEveryWidth) {
  std::set<int> pairs_shuffled;
  for (int round = 0; round < 400; ++round) {
    const int length = 1 + (round % 70);
    const int in_length = 1 + below(5 * length);
    const kernels::Taps taps =
        kernels::make_taps({in_length, 0, static_cast<float>(in_length), length},
                           static_cast<kernels::Filter>(below(4)), 0, length,
                           static_cast<kernels::Weighting>(1 + below(2)));
    const int lines = 1 + below(35);
    const Pixels wide = planar_noise({taps.in_end - taps.in_begin, lines});
    const Pixels tall = kernels::packed(wide.view.transposed(), Layout::kPlanar);
    const Pixels summed = planar_noise({length, lines});
    const Pixels shuffled = planar_noise({length, lines});
    const Pixels vertical = planar_noise({lines, length});
    kernels::resample_horizontally(wide.view, taps, summed.view);
    kernels::resample_vertically(tall.view, taps, vertical.view);
    const std::optional<kernels::Quads> quads = kernels::make_quads(taps);
    if (quads) {
      kernels::resample_horizontally(wide.view, *quads, shuffled.view);
      pairs_shuffled.insert(quads->pairs);
    }
    for (int i = 0; i < length * lines * 3; ++i) {
      const int at = i % length;
      const int line = i / length % lines;
      const int channel = i / length / lines;
      const uint8_t expected = short_sum(taps, at, wide.view.at(0, line, channel), 1);
      ASSERT_EQ(*summed.view.at(at, line, channel), expected) << "round " << round;
      ASSERT_EQ(*vertical.view.at(line, at, channel), expected) << "round " << round;
      ASSERT_TRUE(!quads || *shuffled.view.at(at, line, channel) == expected) << "round " << round;
    }
  }
  EXPECT_EQ(pairs_shuffled.size(), kernels::Quads::kMostPairs);
}

// Gives each region in memory of its own, as a video's frame does.
class Banded final : public image::Source {
 public:
  explicit Banded(const PixelView& view) : Source(view.size(), 3), view_(view) {}

  [[nodiscard]] bool decodes_in_bands() const override { return true; }
  [[nodiscard]] Pixels decode(const Rect& region, int /*reduction*/) const override {
    return kernels::packed(view_.cropped(region), Layout::kPlanar);
  }

 private:
  PixelView view_;
};

TEST_P(Kernels, BandsEqualTheWhole) {
  for (int round = 0; round < 100; ++round) {
    const Size size{1 + below(90), 1 + below(150)};
    const Pixels pixels = planar_noise(size);
    const Pixels dense = kernels::packed(pixels.view, Layout::kInterleaved);
    const auto whole = image::DecodedSource::copy_of(dense.buffer.bytes(), size, 3);
    image::Plan plan = image::Plan(size, 3).then(any_resize(size, any_size()));
    plan = plan.then(any_step(plan.size()));
    ASSERT_EQ(rendered(Banded(pixels.view), plan), rendered(*whole, plan)) << "round " << round;
  }
}

TEST_P(Kernels, FormulasGiveTheTableAtEveryWidth) {
  constexpr std::array<float, 3> kMeans{0.485F, 0.456F, 0};
  constexpr std::array<float, 3> kDeviations{0.229F, 0.224F, 1};
  std::array<std::array<float, 256>, 3> table{};
  std::vector<kernels::Formula> formulas;
  for (int channel = 0; channel < 3; ++channel) {
    for (int sample = 0; sample < 256; ++sample) {
      const float scaled = static_cast<float>(sample) / 255;
      table[channel][sample] = (scaled - kMeans[channel]) / kDeviations[channel];
    }
    const auto found = kernels::find_formula(table[channel], kMeans[channel], kDeviations[channel]);
    if (!found) FAIL() << "channel " << channel;
    formulas.push_back(*found);
  }
  EXPECT_FALSE(kernels::find_formula(table[0], kMeans[1], kDeviations[0]));

  for (int width = 1; width < 70; ++width) {
    const Pixels pixels = planar_noise({width, 12});
    const PixelView view = below(2) == 0 ? pixels.view : pixels.view.mirrored();
    std::vector<float> computed(view.size().area() * 3);
    std::vector<float> looked_up(computed.size());
    kernels::store(view, Layout::kPlanar, {table.data(), 4, formulas.data()}, computed.data());
    kernels::store(view, Layout::kPlanar, {table.data(), 4}, looked_up.data());
    ASSERT_EQ(computed, looked_up) << "width " << width;
  }
}

TEST_P(Kernels, StoreWritesEachValueInItsPlace) {
  for (int round = 0; round < 400; ++round) {
    const Size size{1 + (round % 50), 3};
    const int channels = 1 + (2 * below(2));
    const Pixels pixels = Pixels::allocate(size, channels, static_cast<Layout>(below(2)));
    std::ranges::copy(noise(static_cast<int64_t>(pixels.buffer.size())), pixels.buffer.data());
    const PixelView view = below(2) == 0 ? pixels.view : pixels.view.mirrored();
    const auto layout = static_cast<Layout>(below(2));
    const int64_t bytes = int64_t{1} << below(3);
    const Data table = noise(bytes * 256 * channels);

    Data out(size.area() * channels * bytes);
    kernels::store(view, layout, {table.data(), static_cast<size_t>(bytes)}, out.data());
    Data expected(out.size());
    for (int i = 0; i < size.area() * channels; ++i) {
      const int area = size.width * size.height;
      const int channel = layout == Layout::kPlanar ? i / area : i % channels;
      const int pixel = layout == Layout::kPlanar ? i % area : i / channels;
      const int sample = *view.at(pixel % size.width, pixel / size.width, channel);
      std::copy_n(&table[(channel * 256 + sample) * bytes], bytes, &expected[i * bytes]);
    }
    ASSERT_EQ(out, expected) << "round " << round;
  }
}

TEST_P(Kernels, YuvGivesItsPlainFormulaAtEveryWidth) {
  constexpr kernels::YuvMatrix kMatrix{128, 9539, 13075, -3209, -6660, 16525};
  for (int round = 0; round < 210; ++round) {
    const Size size{1 + (round / 3), 4};
    const int shift_x = round % 3 > 0 ? 1 : 0;
    const int shift_y = round % 3 > 1 ? 1 : 0;
    const Pixels in = planar_noise(size);
    const Pixels out = Pixels::allocate(size, 3, Layout::kPlanar);
    kernels::yuv_to_rgb({{in.view.at(0, 0, 0), in.view.at(0, 0, 1), in.view.at(0, 0, 2)},
                         {in.view.y_stride, in.view.y_stride, in.view.y_stride},
                         shift_x == 1,
                         shift_y == 1},
                        kMatrix, out.view);
    for (int at = 0; at < size.area(); ++at) {
      const int x = at % size.width;
      const int y = at / size.width;
      const auto tint = [&](int plane, int factor) {
        return (*in.view.at(x >> shift_x, y >> shift_y, plane) - 128) * 8 * factor >> 16;
      };
      const int light = ((*in.view.at(x, y, 0) * 8) - kMatrix.luma_offset) * kMatrix.luma >> 16;
      const std::array tints{tint(2, kMatrix.red_from_v),
                             tint(1, kMatrix.green_from_u) + tint(2, kMatrix.green_from_v),
                             tint(1, kMatrix.blue_from_u)};
      for (int channel = 0; channel < 3; ++channel) {
        ASSERT_EQ(*out.view.at(x, y, channel), std::clamp(light + tints[channel], 0, 255)) << round;
      }
    }
  }
}

TEST_P(Kernels, HalvingAndNarrowingRoundToNearestAtEveryWidth) {
  for (int count = 1; count < 70; ++count) {
    const Pixels rows = planar_noise({2 * count, 2});
    const Buffer out(count);
    kernels::halve(rows.view.data, rows.view.y_stride, count, out.data());
    for (int x = 0; x < count; ++x) {
      int sum = 2;
      for (int at = 0; at < 4; ++at) sum += *rows.view.at((2 * x) + (at % 2), at / 2);
      ASSERT_EQ(out.data()[x], sum / 4) << count;
    }
    std::vector<uint16_t> deep(count + 16);
    for (uint16_t& sample : deep) sample = static_cast<uint16_t>(below(1024));
    kernels::narrow(deep.data(), 10, false, count, out.data());
    for (int x = 0; x < count; ++x) ASSERT_EQ(out.data()[x], std::min((deep[x] + 2) / 4, 255));
  }
}

TEST_P(Kernels, ResamplingToFloatsMixesNeighboursAtEveryPartialWidth) {
  // Halves and quarters of bytes are exact, whichever products are fused.
  const auto neighbours = [this](int side) {
    kernels::FloatAxis axis;
    for (int first = 0; first + 1 < side; ++first) axis.push_back({first, {0.5F, 0.5F}, below(3)});
    return axis;
  };
  for (int width = 2; width < 36; ++width) {
    const Size size{width, 38 - width};
    const Data samples = noise(3 * size.area());
    const auto source = image::DecodedSource::copy_of(samples, size, 3);
    const Pixels in = source->decode(Rect::of(size), 1);
    std::vector<float> out(size_t{3} * (size.width - 1) * (size.height - 1));
    kernels::resample_to_floats(source->decode(Rect::of(size), 1), neighbours(size.width),
                                neighbours(size.height), out.data());
    const float* next = out.data();
    for (int channel = 0; channel < 3; ++channel) {
      const auto at = [&](int x, int y) { return static_cast<float>(*in.view.at(x, y, channel)); };
      for (int y = 1; y < size.height; ++y) {
        for (int x = 1; x < size.width; ++x) {
          ASSERT_EQ(*next++, (at(x - 1, y - 1) + at(x, y - 1) + at(x - 1, y) + at(x, y)) / 4);
        }
      }
    }
  }
}

TEST_P(Kernels, StuffingIsRemovedAndMarkersAreFoundAtEveryOffset) {
  for (int length = 0; length < 200; ++length) {
    Data plain = noise(length);
    Data stuffed;
    for (uint8_t& value : plain) {
      if (value % 8 == 0) value = 0xFF;
      stuffed.push_back(value);
      if (value == 0xFF) stuffed.push_back(0);
    }
    Data out(stuffed.size() + Buffer::kSlackBytes);
    out.resize(kernels::unstuff(stuffed, out.data()));
    EXPECT_EQ(out, plain);

    const size_t end = stuffed.size();
    EXPECT_EQ(kernels::find_marker(stuffed), end);
    stuffed.push_back(0xFF);
    stuffed.resize(stuffed.size() + 1 + below(80), 0xD9);
    EXPECT_EQ(kernels::find_marker(stuffed), end);
  }
}

INSTANTIATE_TEST_SUITE_P(EveryTarget, Kernels, testing::ValuesIn(kernels::targets()),
                         [](const auto& each) { return each.param; });

}  // namespace
}  // namespace feedline
