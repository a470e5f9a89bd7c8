#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// JSON is cut at its brackets and quotes here, and simdjson parses only the values that are wanted.
// So a value keeps its exact text, and the NaN that Python writes spoils no other column.
namespace feedline::dataset {

struct JsonMember {
  std::string name;
  std::string_view value;
};

// The size of the value at the start of `text`. None if it may go on past the end of `text`.
std::optional<size_t> json_value_size(std::string_view text);

// These throw BadData with a cause that fits after "it is not valid JSON: ".
std::vector<JsonMember> json_members(std::string_view object);
std::vector<std::string_view> json_items(std::string_view array);
std::string json_string(std::string_view value);
void check_json(std::string_view value);

}  // namespace feedline::dataset
