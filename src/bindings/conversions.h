#pragma once

#include <nanobind/nanobind.h>

#include <string>
#include <vector>

#include "base/buffer.h"
#include "image/render.h"

// Between Python's values and those of the core.
namespace feedline::bindings {

namespace nb = nanobind;

// The bytes of any contiguous Python buffer. Make and destroy it with the GIL held.
class BorrowedBytes {
 public:
  explicit BorrowedBytes(nb::handle object) {
    if (PyObject_GetBuffer(object.ptr(), &view_, PyBUF_SIMPLE) != 0) throw nb::python_error();
  }
  BorrowedBytes(const BorrowedBytes&) = delete;
  BorrowedBytes& operator=(const BorrowedBytes&) = delete;
  ~BorrowedBytes() { PyBuffer_Release(&view_); }

  [[nodiscard]] Bytes bytes() const {
    return {static_cast<const uint8_t*>(view_.buf), static_cast<size_t>(view_.len)};
  }

 private:
  Py_buffer view_{};
};

// Valid while `bytes` lives.
inline Bytes bytes_in(const nb::bytes& bytes) {
  return {static_cast<const uint8_t*>(bytes.data()), bytes.size()};
}

// Of a Buffer, a string or any other run of bytes.
nb::bytes python_bytes(const auto& bytes) {
  return nb::bytes(bytes.data(), bytes.size());
}

// Paths and names cross as bytes, since they need not be UTF-8.
inline std::string string_of(const nb::bytes& bytes) {
  return {bytes.c_str(), bytes.size()};
}

inline std::vector<std::string> strings_of(const std::vector<nb::bytes>& list) {
  std::vector<std::string> strings;
  strings.reserve(list.size());
  for (const nb::bytes& each : list) strings.push_back(string_of(each));
  return strings;
}

inline std::vector<nb::bytes> bytes_of_each(const std::vector<std::string>& strings) {
  std::vector<nb::bytes> list;
  list.reserve(strings.size());
  for (const std::string& each : strings) list.push_back(python_bytes(each));
  return list;
}

// For text that may hold a file's name, which need not be UTF-8.
inline nb::str file_system_text(const char* text) {
  return nb::steal<nb::str>(PyUnicode_DecodeFSDefault(text));
}

inline image::Precision precision_of(bool fast) {
  return fast ? image::Precision::kFast : image::Precision::kExact;
}

}  // namespace feedline::bindings
