#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "recipe/amount.h"

// Ops that move pixels within the image's frame.
namespace feedline::recipe {

struct Sampling {
  // One of them is drawn. Not empty.
  std::vector<kernels::Filter> filters;
  image::Colour fill{};
};

// By a name of kWarps. Throws std::invalid_argument for any other.
Op warp(std::string_view name, Amount amount, const Sampling& sampling);

// torchvision's RandomAffine. Angles are in degrees.
struct AffineRanges {
  Range angle;
  // The most, as shares of the width and the height.
  std::array<double, 2> shift{};
  Range scale;
  Range shear_x;
  Range shear_y;
  std::optional<std::array<double, 2>> centre;
  // The two versions order their arithmetic differently, which can move a pixel's source.
  bool v2 = false;
};
Op random_affine(const AffineRanges& ranges, const Sampling& sampling);

}  // namespace feedline::recipe
