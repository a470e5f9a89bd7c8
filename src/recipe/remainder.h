#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/pixels.h"
#include "image/plan.h"

namespace feedline::recipe {

// What a device's kernel does for one image or clip: a row of the table that
// feedline/loader/devices/jobs.py reads. Strides count samples, and the result is dense and planar.
struct Job {
  // Each pass makes `outputs` samples from `inputs` along one axis, and rounds them to 8 bits.
  struct Pass {
    int64_t inputs = 0;
    int64_t stride = 0;
    int64_t outputs = 0;
    int64_t out_stride = 0;
    // The weights of each output, and their fractional bits.
    int64_t taps = 0;
    int64_t bits = 0;
  };

  // A buffer's number, and a byte of it.
  int64_t pixels_buffer = 0;
  int64_t pixels_offset = 0;
  int64_t weights_buffer = 0;
  int64_t weights_offset = 0;
  int64_t out_offset = 0;
  int64_t frames = 1;
  int64_t frame_stride = 0;
  int64_t channels = 0;
  int64_t channel_stride = 0;
  std::array<Pass, 2> passes;

  [[nodiscard]] int64_t out_values() const {
    return frames * channels * passes[0].outputs * passes[1].outputs;
  }
};

// The end of a plan, as two weighted sums: its last resize if only crops and turns follow, and
// those. The weights are the engine's own, so a kernel that sums integers gives the same pixels.
class Remainder {
 public:
  explicit Remainder(const image::Plan& plan);

  // The rest of the plan, cut down to the pixels that the sums read.
  [[nodiscard]] const image::Plan& region() const { return region_; }
  [[nodiscard]] size_t region_bytes() const { return region_.size().area() * region_.channels(); }
  // Whether the region is just a part of the source, so that the CPU need compute no pixel.
  [[nodiscard]] bool is_all() const;

  // For each pass: every output's first input, and then every output's weight for each tap. The
  // first inputs rise or fall throughout, and no tap lies outside the region.
  [[nodiscard]] const std::vector<int32_t>& weights() const { return weights_; }

  // For dense, planar frames of the region.
  [[nodiscard]] Job on_region(int64_t frames) const;
  // For dense RGB frames of the whole source. Requires is_all().
  [[nodiscard]] Job on_source(int64_t frames, Layout layout) const;

 private:
  [[nodiscard]] Job with_strides(int64_t x_stride, int64_t y_stride) const;

  image::Plan region_;
  std::vector<int32_t> weights_;
  std::array<Job::Pass, 2> passes_;
  bool vertical_first_ = false;
};

}  // namespace feedline::recipe
