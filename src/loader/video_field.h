#pragma once

#include <memory>
#include <optional>

#include "loader/field.h"
#include "recipe/view.h"

namespace feedline::loader {

struct VideoRecipe {
  video::Sampler sampler;
  // Whether the clips get an axis, even if there is one.
  bool several = false;
  recipe::View view;
  image::Precision precision = image::Precision::kExact;
  video::Opening opening;
  // Whether the clips are kDeferred. The view must then be deferrable.
  bool defers = false;
};

// Where a sample's time range comes from. The columns follow the video's own, in this order.
struct VideoBounds {
  video::TimeRange fixed;
  bool start_in_column = false;
  bool end_in_column = false;
};

// Its outputs are the clips, and with `timestamps` when each of their frames is displayed, as
// doubles. With no recipe, Python gets every video. With `placed` false, no output goes into the
// batch.
std::shared_ptr<Field> video_field(std::optional<VideoRecipe> recipe, const VideoBounds& bounds,
                                   bool timestamps, bool placed);

}  // namespace feedline::loader
