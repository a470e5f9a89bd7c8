#include "kernels/colour.h"

#include <algorithm>
#include <atomic>
#include <memory>
#include <vector>

#include "kernels/rows.h"

namespace feedline::kernels {
namespace {

// Pillow's hue, from 0 to 255. Its mix of single and double precision decides the ties.
uint8_t hue_of(int red, int green, int blue) {
  const auto [least, most] = std::minmax({red, green, blue});
  if (least == most) return 0;
  const auto lack = [top = most, chroma = static_cast<float>(most - least)](int channel) -> double {
    return static_cast<float>(top - channel) / chroma;
  };
  double sixths = 4 + lack(green) - lack(red);
  if (green == most) sixths = 2 + lack(red) - lack(blue);
  if (red == most) sixths = lack(blue) - lack(green);
  const double turns = (static_cast<float>(sixths) / 6.0) + 1;
  return static_cast<uint8_t>(static_cast<float>(turns < 1 ? turns : turns - 1) * 255.0);
}

// Made without a lock, which a fork could leave held. Threads that race make one each.
const uint8_t* table_of_hues() {
  static std::atomic<const std::vector<uint8_t>*> shared = nullptr;
  const std::vector<uint8_t>* known = shared.load();
  if (known != nullptr) return known->data();
  auto hues = std::make_unique<std::vector<uint8_t>>(rows::hue_index(255, 255) + 4);
  for (int red = -255; red <= 255; ++red) {
    for (int blue = -255; blue <= 255; ++blue) {
      (*hues)[rows::hue_index(red, -blue)] = hue_of(red, 0, blue);
    }
  }
  return (shared.compare_exchange_strong(known, hues.get()) ? hues.release() : known)->data();
}

rows::OutChannels channels_of_row(const PixelView& view, int y) {
  return {view.at(0, y, 0), view.at(0, y, 1), view.at(0, y, 2)};
}

}  // namespace

Pixels rgb_to_gray(const PixelView& in) {
  Pixels out = Pixels::allocate(in.size(), 1, Layout::kPlanar);
  for (int y = 0; y < in.height; ++y) {
    rows::luma({in.at(0, y, 0), in.at(0, y, 1), in.at(0, y, 2)}, in.width, out.view.at(0, y));
  }
  return out;
}

Pixels shift_hue(const PixelView& in, uint8_t shift) {
  const uint8_t* const hues = table_of_hues();
  Pixels out = Pixels::allocate(in.size(), 3, Layout::kPlanar);
  for (int y = 0; y < in.height; ++y) {
    rows::shift_hue({in.at(0, y, 0), in.at(0, y, 1), in.at(0, y, 2)}, hues, shift, in.width,
                    channels_of_row(out.view, y));
  }
  return out;
}

Pixels inverted_cmyk_to_rgb(const PixelView& in) {
  Pixels out = Pixels::allocate(in.size(), 3, Layout::kPlanar);
  const PixelView from = in;
  for (int channel = 0; channel < 3; ++channel) {
    for (int y = 0; y < from.height; ++y) {
      uint8_t* const row = out.view.at(0, y, channel);
      for (int x = 0; x < from.width; ++x) {
        const int white = *from.at(x, y, 3);
        const int ink = 255 - *from.at(x, y, channel);
        row[x] = static_cast<uint8_t>(white - ((ink * white + 127) / 255));
      }
    }
  }
  return out;
}

}  // namespace feedline::kernels
