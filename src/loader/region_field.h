#pragma once

#include <memory>
#include <vector>

#include "loader/field.h"
#include "recipe/compiled.h"

namespace feedline::loader {

// An image field that leaves the end of each view to a device: its values are kDeferred. With
// `hands_on_files`, a JPEG that nvJPEG can take is not decoded, and is the first value's bytes. A
// cell of several images gives 8-bit tensors. No view may have tiles or erasings.
std::shared_ptr<Field> region_field(std::vector<recipe::View> views,
                                    const recipe::Decoding& decoding, bool hands_on_files);

}  // namespace feedline::loader
