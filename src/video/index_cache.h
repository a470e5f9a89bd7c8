#pragma once

#include <memory>
#include <string>

#include "video/index.h"

// Indexes that were dear to make, kept in this process for the next opening of the same bytes.
// Thread-safe, and safe across fork(). It holds 64 MiB, and drops what was used longest ago.
namespace feedline::video {

// `identity` stands for the bytes and for how they were numbered. Null if there is none.
std::shared_ptr<const Index> remembered_index(const std::string& identity);
void remember_index(const std::string& identity, std::shared_ptr<const Index> index);

}  // namespace feedline::video
