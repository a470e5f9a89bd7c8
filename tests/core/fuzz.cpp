// The libFuzzer entry point for `make fuzz`. The environment's FUZZ names the parser.
#include <cstdlib>
#include <string_view>

#include "exercise.h"
#include "exercise_scan.h"
#include "exercise_sources.h"
#include "exercise_store.h"
#include "exercise_video.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chooses the name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const char* const chosen = std::getenv("FUZZ");
  const std::string_view parser = chosen != nullptr ? chosen : "image";
  if (parser == "manifest") {
    feedline::exercise_manifest({data, data + size});
  } else if (parser == "tar") {
    feedline::exercise_shard({data, data + size});
  } else if (parser == "url") {
    feedline::exercise_store(feedline::text_of({data, size}));
  } else if (parser == "header") {
    feedline::exercise_headers({data, size});
  } else if (parser == "video") {
    feedline::exercise_video({data, size});
  } else {
    feedline::exercise_decoders({data, size});
  }
  return 0;
}
