// The libFuzzer entry point for `make fuzz`.
#include "exercise.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chooses the name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  feedline::exercise_decoders({data, size});
  return 0;
}
