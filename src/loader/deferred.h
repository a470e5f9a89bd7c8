#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "loader/arena.h"
#include "recipe/remainder.h"

namespace feedline::loader {

struct Outputs;

// How much of a sample's making is left to a device, from the least to the most.
enum class Placement : uint8_t { kCpu, kNormalize, kTransform, kDecode };

// One output of one sample, as far as the CPU takes it. The jobs' buffers are the blocks of the
// output's arena.
struct Deferred {
  // Lays the weights into the arena, and gives the room for the frames of the region.
  uint8_t* add_region(const recipe::Remainder& remainder, int64_t frames, const Outputs& out,
                      size_t output);
  // The same for pixels that the device decodes. They are in no buffer yet.
  void add_file(const recipe::Remainder& remainder, const Outputs& out, size_t output);

  std::vector<recipe::Job> jobs;
  // kNormalize if the CPU has computed pixels, and kDecode if the jobs read a file.
  Placement placement = Placement::kTransform;
  size_t arena_bytes = 0;
  // Of the image in a file that is handed on.
  Size file_size;
};

}  // namespace feedline::loader
