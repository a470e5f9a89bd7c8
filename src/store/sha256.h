#pragma once

#include <string>
#include <string_view>

namespace feedline::store {

// Both give 32 raw bytes. They are for the few hundred bytes of a request's signature, which do not
// justify a second TLS library beside libcurl's.
std::string sha256(std::string_view message);
std::string hmac_sha256(std::string_view key, std::string_view message);

}  // namespace feedline::store
