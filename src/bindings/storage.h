#pragma once

#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/vector.h>

#include <string>
#include <vector>

#include "bindings/bindings.h"
#include "dataset/crew.h"

namespace feedline::bindings {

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
  for (const std::string& each : strings) list.emplace_back(each.data(), each.size());
  return list;
}

// Runs `open` without the GIL, and lets Python's signal handlers stop it.
template <typename Open>
auto interruptibly(const Open& open) {
  // Only the main thread runs handlers. Another must not ask for the GIL while Python exits.
  dataset::Crew crew([is_main = ::gettid() == ::getpid()] {
    if (!is_main) return;
    const nb::gil_scoped_acquire locked;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  });
  const Unlocked unlocked;
  return open(crew);
}

}  // namespace feedline::bindings
