#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "exercise.h"
#include "kernels/targets.h"

namespace feedline {
namespace {

std::vector<uint8_t> interleaved_result(const image::Source& source, const image::Plan& plan) {
  std::vector<uint8_t> out(plan.size().area() * plan.channels());
  image::render(source, plan, image::Precision::kExact, {out.data(), Layout::kInterleaved, {}});
  return out;
}

// Pillow is the oracle in tests/loader/test_augment.py. This runs the same code under sanitizers.
TEST(Augment, AWindowOnAnyTargetIsThatPartOfTheWholeResult) {
  std::minstd_rand random(0);
  const auto below = [&](int bound) { return static_cast<int>(random() % bound); };
  const std::vector<std::string> targets = kernels::targets();
  for (int round = 0; round < 600; ++round) {
    const Size size{1 + below(66), 1 + below(20)};
    const int channels = 1 + (2 * below(2));
    std::vector<uint8_t> samples(size.area() * channels);
    std::ranges::generate(samples, [&] { return below(256); });
    const auto source = image::DecodedSource::copy_of(samples, size, channels);
    image::Plan plan = image::Plan(size, channels).then(image::Convert{3});
    for (int count = 1 + below(3); count > 0; --count) {
      plan = plan.then(some_augmentation(plan.size(), below));
    }
    const int left = below(plan.size().width);
    const int top = below(plan.size().height);
    const image::Crop crop{{left, top, left + 1 + below(plan.size().width - left),
                            top + 1 + below(plan.size().height - top)}};

    kernels::use_target(targets[round % targets.size()]);
    const std::vector<uint8_t> window = interleaved_result(*source, plan.then(crop));
    kernels::use_target(targets.front());
    const auto whole =
        image::DecodedSource::copy_of(interleaved_result(*source, plan), plan.size(), 3);
    ASSERT_EQ(window, interleaved_result(*whole, image::Plan(plan.size(), 3).then(crop))) << round;
  }
}

}  // namespace
}  // namespace feedline
