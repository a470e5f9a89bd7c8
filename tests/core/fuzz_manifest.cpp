// The libFuzzer entry point for `make fuzz FUZZ=manifest`.
#include "exercise_sources.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chooses the name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  feedline::exercise_manifest({data, data + size});
  return 0;
}
