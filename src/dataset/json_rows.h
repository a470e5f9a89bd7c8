#pragma once

#include "dataset/manifest_index.h"

namespace feedline::dataset {

// Indexes an array of objects, an object that holds one such array, or JSON Lines. A malformed line
// of JSON Lines is a sample that fails when it is read. `expects_lines` settles what a lone object
// is.
ManifestRoot index_json(ManifestText& text, bool expects_lines, IndexBuild& build);

}  // namespace feedline::dataset
