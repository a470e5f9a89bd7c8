#include "recipe/effects.h"

#include <array>
#include <stdexcept>
#include <string>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace feedline::recipe {
namespace {

using image::Step;

template <image::Enhancement Kind>
Step enhanced(double factor) {
  return image::Enhance{Kind, factor};
}

// timm's SolarizeAdd.
Step lightened_shadows(double amount) {
  image::Lookup lookup{std::vector<uint8_t>(256)};
  for (int sample = 0; sample < 256; ++sample) {
    const int added = sample < 128 ? truncated(amount) : 0;
    lookup.table[sample] = static_cast<uint8_t>(std::clamp(sample + added, 0, 255));
  }
  return lookup;
}

struct Effect {
  std::string_view name;
  Step (*step)(double amount);
};

constexpr std::array kEffects{
    Effect{"brightness", enhanced<image::Enhancement::kBrightness>},
    Effect{"contrast", enhanced<image::Enhancement::kContrast>},
    Effect{"saturation", enhanced<image::Enhancement::kColour>},
    Effect{"sharpness", enhanced<image::Enhancement::kSharpness>},
    Effect{"hue", [](double factor) -> Step { return image::hue_shift(factor); }},
    Effect{"solarize", [](double threshold) -> Step { return image::solarization(threshold); }},
    Effect{"solarize_add", lightened_shadows},
    Effect{"posterize", [](double bits) -> Step { return image::posterization(truncated(bits)); }},
    Effect{"invert", [](double /*unused*/) -> Step { return image::inversion(); }},
    Effect{"autocontrast", [](double /*unused*/) -> Step { return image::AutoContrast{}; }},
    Effect{"equalize", [](double /*unused*/) -> Step { return image::Equalize{}; }},
    Effect{"blur", [](double radius) -> Step { return image::GaussianBlur{radius}; }},
};

}  // namespace

Op effect(std::string_view name, Amount amount) {
  const auto* const found = std::ranges::find(kEffects, name, &Effect::name);
  if (found == kEffects.end()) throw std::invalid_argument("no such effect");
  return {[found, amount = std::move(amount)](Draft& draft) {
    const double value = amount.draw(draft.random);
    draft.note(found->name, value);
    draft.add(found->step(value));
  }};
}

Op kernel_blur(Size kernel, Range sigma) {
  return {[=](Draft& draft) {
    const Size size = draft.size();
    if (kernel.width / 2 >= size.width || kernel.height / 2 >= size.height) {
      throw BadData("the image has " + size_text(size) +
                    " pixels at GaussianBlur, which is less than half of its kernel. Resize it "
                    "first, or take a smaller kernel");
    }
    // torch draws in single precision, and computes the kernel in it.
    const double value = static_cast<float>(sigma.draw(draft.random));
    draft.note("gaussian_blur", value);
    draft.add(image::KernelBlur{kernel, value, value});
  }};
}

Op gray(int channels) {
  return {[=](Draft& draft) {
            const int wanted = channels == 0 ? draft.plan.channels() : channels;
            draft.note("gray", wanted);
            draft.add(image::Convert{1});
            draft.add(image::Convert{wanted});
          },
          [=](Outline in) { return channels == 0 ? in : Outline{in.size, channels}; }};
}

Op to_rgb() {
  return {[](Draft& draft) {
            if (draft.plan.channels() != 3) draft.note("rgb");
            draft.add(image::Convert{3});
          },
          [](Outline in) { return Outline{in.size, 3}; }};
}

}  // namespace feedline::recipe
