#include "bindings/bindings.h"
#include "recipe/image_recipe.h"

namespace feedline::bindings {

void bind_recipe(nb::module_& module) {
  nb::class_<recipe::ImageRecipe>(module, "ImageRecipe")
      .def_prop_ro("views", &recipe::ImageRecipe::views);
}

}  // namespace feedline::bindings
