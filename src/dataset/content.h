#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace feedline::dataset {

// For a file that is not what it should be: what its first bytes show it to be, and the remedy.
std::optional<std::string> recognise_content(std::string_view head);
// The same, with an answer for any file.
std::string describe_content(std::string_view head);

}  // namespace feedline::dataset
