#pragma once

#include "bindings/bindings.h"
#include "dataset/crew.h"

namespace feedline::bindings {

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
