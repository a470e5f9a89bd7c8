#pragma once

#include <cstdint>

#include "base/buffer.h"

namespace feedline {

// XXH3. Pass one digest as the next one's seed to cover several pieces in order.
uint64_t digest(Bytes bytes, uint64_t seed = 0);

}  // namespace feedline
