#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

#include "base/buffer.h"

namespace feedline::bindings {

namespace nb = nanobind;

void bind_plan(nb::module_& module);
void bind_image(nb::module_& module);
void bind_float_resample(nb::module_& module);
void bind_record(nb::module_& module);
void bind_timed(nb::module_& module);
void bind_lines(nb::module_& module);
void bind_statistics(nb::module_& module);
void bind_contents(nb::module_& module);
void bind_analysis(nb::module_& module);
void bind_sharding(nb::module_& module);
void bind_sampler(nb::module_& module);
void bind_store(nb::module_& module);
void bind_shards(nb::module_& module);
void bind_dataset(nb::module_& module);
void bind_parquet(nb::module_& module);
void bind_recipe(nb::module_& module);
void bind_video(nb::module_& module);
void bind_sampling(nb::module_& module);
void bind_order(nb::module_& module);
void bind_batch(nb::module_& module);
void bind_scheduler(nb::module_& module);
void bind_video_field(nb::module_& module);
void bind_device(nb::module_& module);
void bind_scan(nb::module_& module);
void bind_pack(nb::module_& module);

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

// For text that may hold a file's name, which need not be UTF-8.
inline nb::str file_system_text(const char* text) {
  return nb::steal<nb::str>(PyUnicode_DecodeFSDefault(text));
}

}  // namespace feedline::bindings
