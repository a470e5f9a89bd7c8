#pragma once

#include <memory>

#include "store/access.h"

namespace feedline::store {

// An object that is fetched in blocks. Its size must be known.
std::shared_ptr<const io::Object> open_remote(std::shared_ptr<const Access> access, Stamped object,
                                              const Buffering& buffering);

}  // namespace feedline::store
