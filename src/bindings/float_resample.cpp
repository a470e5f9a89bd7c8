#include "kernels/float_resample.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/vector.h>

#include <cstring>
#include <utility>

#include "bindings/bindings.h"

namespace feedline::bindings {
namespace {

using nb::literals::operator""_a;
using ByteImage = nb::ndarray<const uint8_t, nb::ndim<3>, nb::device::cpu>;
using FloatImage = nb::ndarray<float, nb::ndim<3>, nb::c_contig, nb::device::cpu>;

// The taps of each output, with the length of the input that they are known to lie in.
struct CheckedAxis {
  size_t side = 0;
  kernels::FloatAxis taps;

  CheckedAxis(int inputs, const std::vector<int>& firsts, std::vector<std::vector<float>> weights,
              const std::vector<int>& first_fused)
      : side(inputs) {
    if (firsts.size() != weights.size() || firsts.size() != first_fused.size()) {
      throw nb::value_error("each output needs its first input, weights and first fused product");
    }
    for (size_t i = 0; i < firsts.size(); ++i) {
      const ptrdiff_t count = std::ssize(weights[i]);
      if (firsts[i] < 0 || firsts[i] + count > inputs || first_fused[i] < 0 ||
          first_fused[i] > count) {
        throw nb::value_error("an output's taps lie outside the input");
      }
      taps.push_back({firsts[i], std::move(weights[i]), first_fused[i]});
    }
  }
};

// Kernels read whole vectors, which only a Buffer has room for.
Pixels padded_copy(const ByteImage& image) {
  const auto channels = static_cast<int>(image.shape(0));
  const Size size{static_cast<int>(image.shape(2)), static_cast<int>(image.shape(1))};
  const bool planar = image.stride(2) == 1;
  Pixels copy = Pixels::allocate(size, channels, planar ? Layout::kPlanar : Layout::kInterleaved);
  for (int channel = 0; channel < (planar ? channels : 1); ++channel) {
    for (int y = 0; y < size.height; ++y) {
      std::memcpy(copy.view.at(0, y, channel),
                  image.data() + (channel * image.stride(0)) + (y * image.stride(1)),
                  size.width * image.stride(2));
    }
  }
  return copy;
}

void resample_to_floats(const ByteImage& image, const CheckedAxis& across, const CheckedAxis& down,
                        const FloatImage& out) {
  const size_t channels = image.shape(0);
  const bool interleaved = channels == 3 && image.stride(0) == 1 && image.stride(2) == 3;
  if (image.size() == 0 || (image.stride(2) != 1 && !interleaved)) {
    throw nb::value_error("the image is empty, or neither planar nor interleaved RGB");
  }
  if (image.shape(1) != down.side || image.shape(2) != across.side || out.shape(0) != channels ||
      out.shape(1) != down.taps.size() || out.shape(2) != across.taps.size()) {
    throw nb::value_error("the axes do not fit the image and the result");
  }
  const Unlocked unlocked;
  kernels::resample_to_floats(padded_copy(image), across.taps, down.taps, out.data());
}

}  // namespace

void bind_float_resample(nb::module_& module) {
  nb::class_<CheckedAxis>(module, "FloatAxis")
      .def(nb::init<int, const std::vector<int>&, std::vector<std::vector<float>>,
                    const std::vector<int>&>(),
           "inputs"_a, "firsts"_a, "weights"_a, "first_fused"_a);
  module.def("resample_to_floats", resample_to_floats, "image"_a.noconvert(), "across"_a, "down"_a,
             "out"_a.noconvert(),
             nb::sig("def resample_to_floats(image: object, across: FloatAxis, down: FloatAxis, "
                     "out: object) -> None"));
}

}  // namespace feedline::bindings
