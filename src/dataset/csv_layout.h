#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "dataset/csv.h"
#include "dataset/manifest_index.h"

namespace feedline::dataset {

struct CsvLayout {
  CsvDialect dialect;
  // Where the header starts, after any title. If the user named the columns, where the data does.
  size_t start = 0;
};

// Finds the delimiter and the header from the start of a table. `usual` is for a single column.
CsvLayout find_csv_layout(std::string_view head, const ManifestOptions& options, char usual);

bool names_media(std::string_view field, const ManifestOptions& options);

}  // namespace feedline::dataset
