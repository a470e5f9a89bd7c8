#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "store/listing.h"

namespace feedline::store {

struct ListingPage {
  std::vector<Listed> entries;
  // Empty on the last page.
  std::string next;
};

// S3's answer to ListObjectsV2, with whole keys as names. Throws BadData.
ListingPage parse_s3_page(std::string_view xml);

// As list().
void list_s3(Store& store, const std::string& folder, const std::string& start, bool deep,
             const Check& check, const std::function<void(Listed)>& receiver);

}  // namespace feedline::store
