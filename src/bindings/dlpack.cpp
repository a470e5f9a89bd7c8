#include "bindings/dlpack.h"

#include <functional>
#include <numeric>
#include <utility>

namespace feedline::bindings {
namespace {

// A consumer renames the capsule when it takes the tensor over.
constexpr const char* kUnconsumed = "dltensor";

// DLPack's DLManagedTensor.
struct Managed {
  nb::dlpack::dltensor tensor;
  void* context = nullptr;
  void (*deleter)(Managed*) = nullptr;
};

struct Export {
  Managed managed;
  std::shared_ptr<uint8_t> data;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
};

void drop_if_unconsumed(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, kUnconsumed) == 0) return;
  auto* const managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule, kUnconsumed));
  managed->deleter(managed);
}

}  // namespace

std::shared_ptr<uint8_t> shared(Buffer buffer) {
  const auto owner = std::make_shared<Buffer>(std::move(buffer));
  return {owner, owner->data()};
}

nb::object to_dlpack(Buffer buffer, Size size, int channels, Layout layout,
                     nb::dlpack::dtype dtype) {
  std::vector<int64_t> strides;
  if (layout == Layout::kInterleaved) strides = {1, int64_t{size.width} * channels, channels};
  return to_dlpack(shared(std::move(buffer)), {channels, size.height, size.width}, dtype, strides);
}

nb::object to_dlpack(std::shared_ptr<uint8_t> data, std::vector<int64_t> shape,
                     nb::dlpack::dtype dtype, std::vector<int64_t> strides) {
  if (strides.empty()) {
    strides.resize(shape.size());
    std::exclusive_scan(shape.rbegin(), shape.rend(), strides.rbegin(), int64_t{1},
                        std::multiplies{});
  }
  auto held =
      std::make_unique<Export>(Export{{}, std::move(data), std::move(shape), std::move(strides)});

  nb::dlpack::dltensor& tensor = held->managed.tensor;
  tensor.data = held->data.get();
  tensor.device.device_type = nb::device::cpu::value;
  tensor.ndim = static_cast<int32_t>(held->shape.size());
  tensor.dtype = dtype;
  tensor.shape = held->shape.data();
  tensor.strides = held->strides.data();
  held->managed.deleter = [](Managed* managed) { delete static_cast<Export*>(managed->context); };

  Managed& managed = held->managed;
  PyObject* const capsule = PyCapsule_New(&managed, kUnconsumed, drop_if_unconsumed);
  if (capsule == nullptr) throw nb::python_error();
  managed.context = held.release();
  return nb::steal(capsule);
}

}  // namespace feedline::bindings
