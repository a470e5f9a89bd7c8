#include "recipe/warps.h"

#include <numbers>
#include <stdexcept>
#include <utility>

namespace feedline::recipe {
namespace {

// From a position in the result to its source, as Pillow takes it.
using Matrix = std::array<double, 6>;

// torchvision keeps a shift in single precision, and then drops the fraction.
double whole_pixels(double share, int side) {
  return std::trunc(static_cast<float>(share * side));
}

struct Warp {
  std::string_view name;
  // Null for the rotation, which has Pillow's special cases.
  Matrix (*matrix)(double amount, Size size);
};

constexpr std::array kWarps{
    Warp{"rotate", nullptr},
    Warp{"shear_x", [](double v, Size) { return Matrix{1, v, 0, 0, 1, 0}; }},
    Warp{"shear_y", [](double v, Size) { return Matrix{1, 0, 0, v, 1, 0}; }},
    Warp{"shift_x", [](double v, Size) { return Matrix{1, 0, v, 0, 1, 0}; }},
    Warp{"shift_y", [](double v, Size) { return Matrix{1, 0, 0, 0, 1, v}; }},
    Warp{"shift_x_share", [](double v, Size s) { return Matrix{1, 0, v * s.width, 0, 1, 0}; }},
    Warp{"shift_y_share", [](double v, Size s) { return Matrix{1, 0, 0, 0, 1, v * s.height}; }},
    Warp{"shift_x_whole",
         [](double v, Size s) { return Matrix{1, 0, whole_pixels(v, s.width), 0, 1, 0}; }},
    Warp{"shift_y_whole",
         [](double v, Size s) { return Matrix{1, 0, 0, 0, 1, whole_pixels(v, s.height)}; }},
};

// The inverse of a shear and then a turn, about the origin.
Matrix untwisted(double angle, double shear_x, double shear_y, bool v2) {
  constexpr double kRadians = std::numbers::pi / 180;
  const double turn = angle * kRadians;
  const double lean = shear_y * kRadians;
  const double slant = std::tan(shear_x * kRadians);
  const auto part = [&](double projection) {
    const double plain = projection / std::cos(lean);
    return std::pair(plain, v2 ? plain * slant : projection * slant / std::cos(lean));
  };
  const auto [across, across_slanted] = part(std::cos(turn - lean));
  const auto [down, down_slanted] = part(std::sin(turn - lean));
  return {std::cos(turn) - down_slanted, across_slanted + std::sin(turn), 0, -down, across, 0};
}

}  // namespace

Op warp(std::string_view name, Amount amount, const Sampling& sampling) {
  const auto* const found = std::ranges::find(kWarps, name, &Warp::name);
  if (found == kWarps.end()) throw std::invalid_argument("no such warp");
  return {[found, amount = std::move(amount), sampling](Draft& draft) {
    const double value = amount.draw(draft.random);
    const kernels::Filter filter = one_of(draft.random, sampling.filters);
    const Size size = draft.size();
    draft.note(found->name, value, static_cast<int>(filter));
    if (found->matrix == nullptr) {
      draft.add(image::rotation(size, value, filter, sampling.fill));
    } else {
      draft.add(image::Affine{size, found->matrix(value, size), filter, sampling.fill});
    }
  }};
}

Op random_affine(const AffineRanges& ranges, const Sampling& sampling) {
  return {[=](Draft& draft) {
    Random& random = draft.random;
    const Size size = draft.size();
    const double angle = ranges.angle.draw(random);
    const int shift_x = rounded(random.uniform(-1, 1) * ranges.shift[0] * size.width);
    const int shift_y = rounded(random.uniform(-1, 1) * ranges.shift[1] * size.height);
    const double scale = ranges.scale.draw(random);
    const double shear_x = ranges.shear_x.draw(random);
    const double shear_y = ranges.shear_y.draw(random);
    draft.note("affine", angle, shift_x, shift_y, scale, shear_x, shear_y);

    Matrix m = untwisted(angle, shear_x, shear_y, ranges.v2);
    for (double& each : m) each /= scale;
    const auto centre = ranges.centre.value_or(std::array{size.width * 0.5, size.height * 0.5});
    for (const size_t axis : {0, 1}) {
      const double by_x = m[3 * axis] * (centre[0] + shift_x);
      const double by_y = m[(3 * axis) + 1] * (centre[1] + shift_y);
      m[(3 * axis) + 2] = ranges.v2 ? centre[axis] - by_x - by_y : centre[axis] - (by_x + by_y);
    }
    draft.add(image::Affine{size, m, one_of(random, sampling.filters), sampling.fill});
  }};
}

}  // namespace feedline::recipe
