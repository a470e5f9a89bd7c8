#include "recipe/erasing.h"

#include <cstring>

#include "base/error.h"

namespace feedline::recipe {
namespace {

template <typename Value>
void paint_as(const Erasing& erasing, const Erasing::Patch& patch, const Values& out) {
  const auto entry = [palette = erasing.palette.data()](size_t index) {
    Value value;
    std::memcpy(&value, palette + (index * sizeof(Value)), sizeof(Value));
    return value;
  };
  const bool planar = out.layout == Layout::kPlanar;
  const ptrdiff_t step = planar ? 1 : out.channels;
  const int width = patch.rect.width();
  Random random(patch.key);
  for (int channel = 0; channel < out.channels; ++channel) {
    size_t index = erasing.palette.size() == sizeof(Value) ? 0 : channel;
    if (erasing.fill == Erasing::Fill::kColour) index = random.below(Erasing::kNoiseLevels);
    const Value constant = entry(index);
    Value* const plane = static_cast<Value*>(out.data) + (channel * (planar ? out.size.area() : 1));
    for (ptrdiff_t y = patch.rect.top; y < patch.rect.bottom; ++y) {
      Value* const row = plane + (((y * out.size.width) + patch.rect.left) * step);
      if (erasing.fill != Erasing::Fill::kNoise) {
        for (int x = 0; x < width; ++x) row[x * step] = constant;
        continue;
      }
      uint64_t bits = 0;
      for (int x = 0; x < width; ++x, bits /= Erasing::kNoiseLevels) {
        if (x % 4 == 0) bits = random.next();
        row[x * step] = entry(bits % Erasing::kNoiseLevels);
      }
    }
  }
}

}  // namespace

std::vector<Erasing::Patch> Erasing::draw(Draft& draft, size_t value_bytes) const {
  const size_t levels = palette.size() / value_bytes;
  const auto channels = static_cast<size_t>(draft.plan.channels());
  if (fill == Fill::kConstant ? levels != 1 && levels != channels : levels != kNoiseLevels) {
    throw Declined("the erasing has values for another number of channels");
  }
  Random& random = draft.random;
  std::vector<Patch> patches;
  if (random.uniform() >= probability) return patches;

  const Size whole = draft.size();
  const int count = least_count + up_to(random, most_count - least_count);
  for (int number = 0; number < count; ++number) {
    for (int attempt = 0; attempt < 10; ++attempt) {
      const double pixels = static_cast<double>(whole.area()) * area.draw(random) / count;
      const double ratio = aspect.draw_log(random);
      const Size size{rounded(std::sqrt(pixels / ratio)), rounded(std::sqrt(pixels * ratio))};
      if (size.width >= whole.width || size.height >= whole.height) continue;
      const int top = up_to(random, whole.height - size.height);
      const int left = up_to(random, whole.width - size.width);
      draft.note("erase", top, left, size.height, size.width);
      patches.push_back({Rect::of(size).moved(left, top), random.next()});
      break;
    }
  }
  return patches;
}

void Erasing::paint(const Patch& patch, const Values& out) const {
  if (out.value_bytes == 1) paint_as<uint8_t>(*this, patch, out);
  if (out.value_bytes == 2) paint_as<uint16_t>(*this, patch, out);
  if (out.value_bytes == 4) paint_as<uint32_t>(*this, patch, out);
}

}  // namespace feedline::recipe
