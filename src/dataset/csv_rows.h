#pragma once

#include <exception>

#include "dataset/manifest_index.h"

namespace feedline::dataset {

// A tab-separated file has turned out to use no quoting, and must be read again that way.
struct QuotesAreText : std::exception {};

// Indexes a CSV or TSV table. A malformed row is BadData, since it puts its neighbours in doubt.
ManifestRoot index_csv(ManifestText& text, const ManifestOptions& options, char usual_delimiter,
                       IndexBuild& build);

}  // namespace feedline::dataset
