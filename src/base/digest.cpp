#include "base/digest.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace feedline {

uint64_t digest(Bytes bytes, uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

}  // namespace feedline
