#pragma once

#include <vector>

#include "recipe/sizing.h"

namespace feedline::recipe {

// Columns and rows, for `least` to `most` square tiles of `side` pixels: the grid whose aspect is
// nearest to the image's. Of two that are as near, the larger if the image covers over half of it.
// Requires 1 <= least <= most.
Size tile_grid(Size image, int side, int least, int most);

struct Tiling {
  int side = 1;
  int least = 1;
  int most = 1;
  // Adds the whole image as a last tile, where there is more than one.
  bool thumbnail = false;
  Resampling resampling;

  [[nodiscard]] int count(Size image) const;
  // `plan` carried on to each tile, row by row.
  [[nodiscard]] std::vector<image::Plan> cut(const image::Plan& plan) const;
};

}  // namespace feedline::recipe
