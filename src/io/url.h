#pragma once

#include <string>
#include <string_view>

namespace feedline::io {

// Escapes all but the letters, digits, "-._~" and those in `kept`.
std::string percent_encoded(std::string_view text, std::string_view kept = {});

std::string percent_decoded(std::string_view text);

bool is_url(const std::string& location);

// `location` is a path or a file:// URL. Any other URL is a StorageError that shows no secret.
std::string local_path(const std::string& location);

}  // namespace feedline::io
