#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

namespace feedline::bindings {

namespace nb = nanobind;

// Releases the GIL for its lifetime.
class Unlocked {
 public:
  Unlocked() = default;
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked() {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      // Python is exiting, and ends a daemon thread by unwinding it. That would abort the process
      // here, so the thread sleeps until the end.
      while (true) ::pause();
    }
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

using WithoutGil = nb::call_guard<Unlocked>;

// Takes the GIL back within an Unlocked, and meets Python's exit as that does.
class Relocked {
 public:
  Relocked() {
    try {
      state_ = PyGILState_Ensure();
    } catch (...) {
      while (true) ::pause();
    }
  }
  Relocked(const Relocked&) = delete;
  Relocked& operator=(const Relocked&) = delete;
  ~Relocked() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_{};
};

}  // namespace feedline::bindings
