#pragma once

#include <optional>
#include <vector>

#include "recipe/op.h"

// Ops that resize. They differ in how they find the new size.
namespace feedline::recipe {

struct Resampling {
  // One of them is drawn. Not empty.
  std::vector<kernels::Filter> filters;
  image::PassOrder order = image::PassOrder::kHorizontalFirst;
  kernels::Weighting weighting = kernels::Weighting::kPillow;
};

// Throws BadData for a size that is empty or enormous.
void add_resize(Draft& draft, Size size, const Resampling& resampling);

Op resize(Size size, const Resampling& resampling);

// torchvision's Resize with one number, with `max_size`, or with both.
Op resize_shorter(std::optional<int> shorter, std::optional<int> longest,
                  const Resampling& resampling);

// timm's ResizeKeepRatio.
struct KeptRatio {
  Size size;
  // From 0, where the image covers `size`, to 1, where it fits inside.
  double longest = 0;
  double scale_probability = 0;
  Range scale;
  bool scales_area = false;
  double aspect_probability = 0;
  Range aspect;
};
Op resize_keeping_ratio(const KeptRatio& rule, const Resampling& resampling);

// Requires 1 <= least <= most, and patch >= 1.
struct PatchBudget {
  int most = 1;
  int least = 1;
  int patch = 1;

  // Columns and rows of patches.
  [[nodiscard]] Size grid(Size image) const;
};
Op resize_to_budget(const PatchBudget& budget, const Resampling& resampling);

}  // namespace feedline::recipe
