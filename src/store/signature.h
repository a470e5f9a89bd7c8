#pragma once

#include <ctime>
#include <string>
#include <string_view>
#include <vector>

#include "store/aws.h"

namespace feedline::store {

// The header lines that sign a request to S3, by AWS's Signature Version 4. libcurl can do that
// too, but its releases disagree: 7.86 gets it wrong, and 8.14 to 8.16 misread a `+` in a query.
// The address must have an account. `now` is in seconds since 1970.
std::vector<std::string> signed_headers(std::string_view method, const Address& address,
                                        std::time_t now);

}  // namespace feedline::store
