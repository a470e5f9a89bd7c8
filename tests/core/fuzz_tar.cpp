// The libFuzzer entry point for `make fuzz FUZZ=tar`.
#include "exercise_sources.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chooses the name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  feedline::exercise_shard({data, data + size});
  return 0;
}
