#include "loader/deferred.h"

#include <cstring>
#include <span>

#include "loader/field.h"

namespace feedline::loader {
namespace {

// Gives the room that follows the weights.
Room add_job(Deferred& deferred, recipe::Job job, const recipe::Remainder& remainder,
             size_t pixel_bytes, const Outputs& out, size_t output) {
  const auto weights = std::as_bytes(std::span(remainder.weights()));
  const size_t ahead = round_up(weights.size(), Buffer::kAlignment);
  const Room room = out.reserve(output, ahead + pixel_bytes);
  std::memcpy(room.data, weights.data(), weights.size());
  job.weights_buffer = static_cast<int64_t>(room.block);
  job.weights_offset = static_cast<int64_t>(room.offset);
  deferred.jobs.push_back(job);
  deferred.arena_bytes += ahead + pixel_bytes;
  return {room.data + ahead, room.block, room.offset + ahead};
}

}  // namespace

uint8_t* Deferred::add_region(const recipe::Remainder& remainder, int64_t frames,
                              const Outputs& out, size_t output) {
  const Room room = add_job(*this, remainder.on_region(frames), remainder,
                            frames * remainder.region_bytes(), out, output);
  jobs.back().pixels_buffer = static_cast<int64_t>(room.block);
  jobs.back().pixels_offset = static_cast<int64_t>(room.offset);
  if (!remainder.is_all()) placement = Placement::kNormalize;
  return room.data;
}

void Deferred::add_file(const recipe::Remainder& remainder, const Outputs& out, size_t output) {
  add_job(*this, remainder.on_source(1, Layout::kPlanar), remainder, 0, out, output);
  placement = Placement::kDecode;
}

}  // namespace feedline::loader
