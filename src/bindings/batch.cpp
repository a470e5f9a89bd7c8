#include "bindings/batch.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <functional>

#include "bindings/dlpack.h"
#include "loader/stages.h"

namespace feedline::bindings {
namespace {

using loader::Batch;
using loader::Failure;
using loader::Slot;
using loader::Value;
using nb::literals::operator""_a;

// These three have a type of their own, so that Python can tell them from a user's values.
struct Json {
  nb::bytes text;
};
struct Blob {
  nb::bytes data;
  nb::str origin;
};
struct Capsule {
  nb::object capsule;
};

// Signed integers of the values' size, which torch then views as their true type.
nb::dlpack::dtype carrier(size_t value_bytes) {
  return {static_cast<uint8_t>(nb::dlpack::dtype_code::Int), static_cast<uint8_t>(8 * value_bytes),
          1};
}

template <typename Get>
auto of_each_slot(const Batch& batch, const Get& get) {
  std::vector<std::invoke_result_t<Get, const Slot&>> results;
  results.reserve(batch.slots.size());
  for (const Slot& slot : batch.slots) results.push_back(get(slot));
  return results;
}

// None stands for a sample that was placed, has failed, or is Python's.
nb::list values_of(Batch& batch, size_t output) {
  nb::list values;
  for (Slot& slot : batch.slots) {
    values.append(output < slot.values.size() ? to_python(slot.values[output]) : nb::none());
  }
  return values;
}

// The whole batch's memory as bytes, or None if no sample was placed.
nb::object block_of(Batch& batch, size_t output, int64_t sample_bytes) {
  if (!batch.blocks.at(output)) return nb::none();
  const auto samples = static_cast<int64_t>(batch.slots.size());
  return to_dlpack(std::move(batch.blocks[output]), {samples, sample_bytes}, nb::dtype<uint8_t>());
}

void bind_failure(nb::module_& module) {
  nb::enum_<Failure::Kind>(module, "FailureKind")
      .value("STORAGE", Failure::Kind::kStorage)
      .value("DATA", Failure::Kind::kData)
      .value("PYTHON", Failure::Kind::kPython)
      .value("INTERNAL", Failure::Kind::kInternal);
  nb::class_<Failure>(module, "SampleFailure")
      .def_ro("kind", &Failure::kind)
      .def_prop_ro("part", [](const Failure& failure) { return failure.sample.part; })
      .def_prop_ro("index", [](const Failure& failure) { return failure.sample.index; })
      .def_prop_ro("cause",
                   [](const Failure& failure) { return file_system_text(failure.cause.c_str()); });
}

}  // namespace

nb::object to_python(Value& value) {
  const auto* const text = reinterpret_cast<const char*>(value.bytes.data());
  const size_t size = value.bytes.size();
  switch (value.type) {
    case Value::Type::kBoolean:
      return nb::bool_(value.integer != 0);
    case Value::Type::kInteger:
      return nb::int_(value.integer);
    case Value::Type::kReal:
      return nb::float_(value.real);
    case Value::Type::kText:
      return nb::steal(PyUnicode_DecodeUTF8(size == 0 ? "" : text, static_cast<Py_ssize_t>(size),
                                            "surrogateescape"));
    case Value::Type::kJson:
      return nb::cast(Json{nb::bytes(text, size)});
    case Value::Type::kBytes:
      return nb::cast(Blob{nb::bytes(text, size), file_system_text(value.origin.c_str())});
    case Value::Type::kTensor: {
      const size_t count = recipe::tensor_bytes(value.shape, 1);
      value.type = Value::Type::kNull;
      return nb::cast(
          Capsule{to_dlpack(shared(std::move(value.bytes)), value.shape, carrier(size / count))});
    }
    case Value::Type::kList: {
      nb::list items;
      for (Value& item : value.items) items.append(to_python(item));
      return items;
    }
    case Value::Type::kVideo:
      return nb::cast(std::move(value.video));
    default:
      return nb::none();
  }
}

void bind_batch(nb::module_& module) {
  bind_failure(module);
  nb::class_<Json>(module, "Json").def_ro("text", &Json::text);
  nb::class_<Blob>(module, "Blob").def_ro("data", &Blob::data).def_ro("origin", &Blob::origin);
  nb::class_<Capsule>(module, "Capsule").def_ro("capsule", &Capsule::capsule);
  nb::class_<Batch>(module, "Batch")
      .def_ro("serial", &Batch::serial)
      .def_ro("padding", &Batch::padding)
      .def_ro("assembled_in_python", &Batch::assembled_in_python)
      .def_prop_ro("epoch", [](const Batch& batch) { return batch.after.epoch; })
      .def_prop_ro("end_row", [](const Batch& batch) { return batch.after.row; })
      .def_prop_ro("key", [](const Batch& batch) { return batch.slots.at(0).entry.key; })
      .def_prop_ro("size", [](const Batch& batch) { return batch.slots.size(); })
      .def("parts",
           [](const Batch& b) { return of_each_slot(b, [](auto& s) { return s.sample.part; }); })
      .def("indices",
           [](const Batch& b) { return of_each_slot(b, [](auto& s) { return s.sample.index; }); })
      .def("rows",
           [](const Batch& b) { return of_each_slot(b, [](auto& s) { return s.entry.row; }); })
      .def("failed",
           [](const Batch& b) { return of_each_slot(b, [](auto& s) { return s.failed; }); })
      .def("has_failures",
           [](const Batch& batch) {
             return std::ranges::any_of(batch.slots, [](auto& s) { return !s.failures.empty(); });
           })
      .def("failures",
           [](const Batch& b) { return of_each_slot(b, [](auto& s) { return s.failures; }); })
      .def("values", values_of, "output"_a,
           nb::sig("def values(self, output: int) -> list[object]"))
      .def("block", block_of, "output"_a, "sample_bytes"_a);
}

}  // namespace feedline::bindings
