#include "recipe/sizing.h"

#include <string>

#include "base/error.h"
#include "base/text.h"

namespace feedline::recipe {
namespace {

// For a rule that draws nothing.
Op resize_by(const std::function<Size(Size)>& rule, const Resampling& resampling) {
  return {[=](Draft& draft) { add_resize(draft, rule(draft.size()), resampling); },
          [=](Outline outline) {
            if (outline.size) outline.size = rule(*outline.size);
            if (outline.size && outline.size->area() == 0) outline.size.reset();
            return outline;
          }};
}

Size fitted(Size size, std::optional<int> shorter, std::optional<int> longest) {
  double low = std::min(size.width, size.height);
  double high = std::max(size.width, size.height);
  if (shorter) {
    high = std::trunc(*shorter * high / low);
    low = *shorter;
  }
  if (longest && (!shorter || high > *longest)) {
    low = *longest * low / high;
    high = *longest;
  }
  return size.width <= size.height ? Size{truncated(low), truncated(high)}
                                   : Size{truncated(high), truncated(low)};
}

Size stretched(Size size, const KeptRatio& rule, double x_factor, double y_factor) {
  const double across = static_cast<double>(size.width) / rule.size.width;
  const double down = static_cast<double>(size.height) / rule.size.height;
  const double ratio =
      (std::max(across, down) * rule.longest) + (std::min(across, down) * (1 - rule.longest));
  return {rounded(size.width * x_factor / ratio), rounded(size.height * y_factor / ratio)};
}

}  // namespace

void add_resize(Draft& draft, Size size, const Resampling& resampling) {
  const Size from = draft.size();
  if (size.area() < 1 || size.area() > image::Plan::kMostPixels ||
      std::max(size.width, size.height) > image::Plan::kLongestSide) {
    throw BadData("a resize would turn its " + size_text(from) + " pixels into " + size_text(size) +
                  ". Resize to a fixed size, or leave out images this narrow");
  }
  const kernels::Filter filter = one_of(draft.random, resampling.filters);
  draft.note("resize", size.height, size.width, static_cast<int>(filter));
  draft.add(image::Resize{size, filter, Box::of(from), resampling.order, resampling.weighting});
}

Op resize(Size size, const Resampling& resampling) {
  return {[=](Draft& draft) { add_resize(draft, size, resampling); },
          [=](Outline in) { return Outline{size, in.channels}; }};
}

Op resize_shorter(std::optional<int> shorter, std::optional<int> longest,
                  const Resampling& resampling) {
  return resize_by([=](Size size) { return fitted(size, shorter, longest); }, resampling);
}

Op resize_keeping_ratio(const KeptRatio& rule, const Resampling& resampling) {
  if (rule.scale_probability <= 0 && rule.aspect_probability <= 0) {
    return resize_by([=](Size size) { return stretched(size, rule, 1, 1); }, resampling);
  }
  return {[=](Draft& draft) {
            Random& random = draft.random;
            double scale = random.uniform() < rule.scale_probability ? rule.scale.draw(random) : 1;
            if (rule.scales_area) scale = 1 / std::sqrt(scale);
            const bool stretches = random.uniform() < rule.aspect_probability;
            const double aspect = stretches ? std::sqrt(rule.aspect.draw_log(random)) : 1;
            add_resize(draft, stretched(draft.size(), rule, scale * aspect, scale / aspect),
                       resampling);
          },
          [](Outline in) { return Outline{std::nullopt, in.channels}; }};
}

Size PatchBudget::grid(Size image) const {
  const double width = image.width;
  const double height = image.height;
  Size grid{std::max(rounded(width / patch), 1), std::max(rounded(height / patch), 1)};
  if (grid.area() < least) {
    grid = {truncated(std::ceil(std::sqrt(least * width / height))),
            truncated(std::ceil(std::sqrt(least * height / width)))};
  }
  if (grid.area() > most) {
    // A side that would have less than one patch gets one, at the other side's cost.
    grid.height = std::clamp(truncated(std::sqrt(most * height / width)), 1, most);
    grid.width = std::clamp(truncated(std::sqrt(most * width / height)), 1, most / grid.height);
  }
  return grid;
}

Op resize_to_budget(const PatchBudget& budget, const Resampling& resampling) {
  return resize_by(
      [=](Size size) {
        const Size grid = budget.grid(size);
        const double patch = budget.patch;
        return Size{truncated(grid.width * patch), truncated(grid.height * patch)};
      },
      resampling);
}

}  // namespace feedline::recipe
