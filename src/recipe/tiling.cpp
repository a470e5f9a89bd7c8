#include "recipe/tiling.h"

#include <limits>

namespace feedline::recipe {

Size tile_grid(Size image, int side, int least, int most) {
  const double aspect = static_cast<double>(image.width) / image.height;
  Size best;
  double best_error = std::numeric_limits<double>::infinity();
  for (int count = least; count <= most; ++count) {
    const bool covered = static_cast<double>(image.area()) > 0.5 * side * side * count;
    for (int columns = 1; columns <= count; ++columns) {
      if (count % columns != 0) continue;
      const int rows = count / columns;
      const double error = std::abs(aspect - (static_cast<double>(columns) / rows));
      if (error < best_error || (error == best_error && covered)) {
        best = {columns, rows};
        best_error = error;
      }
    }
  }
  return best;
}

int Tiling::count(Size image) const {
  const auto tiles = static_cast<int>(tile_grid(image, side, least, most).area());
  return thumbnail && tiles > 1 ? tiles + 1 : tiles;
}

std::vector<image::Plan> Tiling::cut(const image::Plan& plan) const {
  const auto resized = [&](Size grid) {
    Draft draft{plan};
    add_resize(draft, {grid.width * side, grid.height * side}, resampling);
    return draft.plan;
  };
  const Size grid = tile_grid(plan.size(), side, least, most);
  const image::Plan whole = resized(grid);
  std::vector<image::Plan> tiles;
  for (int row = 0; row < grid.height; ++row) {
    for (int column = 0; column < grid.width; ++column) {
      const Rect tile = Rect::of({side, side}).moved(column * side, row * side);
      tiles.push_back(whole.then(image::Crop{tile}));
    }
  }
  if (thumbnail && tiles.size() > 1) tiles.push_back(resized({1, 1}));
  return tiles;
}

}  // namespace feedline::recipe
