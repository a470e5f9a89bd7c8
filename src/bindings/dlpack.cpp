#include "bindings/dlpack.h"

#include <array>
#include <memory>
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
  Buffer buffer;
  std::array<int64_t, 3> shape{};
  std::array<int64_t, 3> strides{};
};

void drop_if_unconsumed(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, kUnconsumed) == 0) return;
  auto* const managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule, kUnconsumed));
  managed->deleter(managed);
}

}  // namespace

nb::object to_dlpack(Buffer buffer, Size size, int channels, Layout layout,
                     nb::dlpack::dtype dtype) {
  auto held = std::make_unique<Export>();
  held->buffer = std::move(buffer);
  held->shape = {channels, size.height, size.width};
  held->strides = {size.area(), size.width, 1};
  if (layout == Layout::kInterleaved) held->strides = {1, int64_t{size.width} * channels, channels};

  nb::dlpack::dltensor& tensor = held->managed.tensor;
  tensor.data = held->buffer.data();
  tensor.device.device_type = nb::device::cpu::value;
  tensor.ndim = 3;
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
