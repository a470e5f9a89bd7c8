// Pillow judges the values, in tests/loader. Here the sanitizers watch every target's memory.
#include <gtest/gtest.h>

#include <random>
#include <vector>

#include "image/render.h"
#include "kernels/markers.h"
#include "kernels/targets.h"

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
        return image::Resize{any_size(), static_cast<kernels::Filter>(below(6)), Box::of(size),
                             static_cast<image::PassOrder>(below(3))};
    }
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
