// Samples the lines of the user's code, in the threads that are making a batch.
#include "bindings/lines.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <random>
#include <thread>

#include "base/signals.h"
#include "bindings/bindings.h"
#include "bindings/stack_reader.h"
#include "record/line_table.h"
#include "record/recorder.h"

namespace feedline::bindings {
namespace {

// Waking costs the job more than reading does. So looks are rare while few of them find the user's
// code, and grow rare once that code has been seen often enough.
constexpr double kShortestIntervalNs = 4e6;
constexpr double kLongestIntervalNs = 100e6;
constexpr double kEnoughLooks = 400;
constexpr size_t kMostLabels = 4096;

// A place for one thread that makes a batch.
struct Seat {
  std::atomic<const PyThreadState*> state = nullptr;
  std::atomic<uint32_t> thread = 0;
  std::atomic<int> depth = 0;
};

// Seats are taken and left under the GIL.
std::array<Seat, 16> seats;
bool looking = false;
thread_local Seat* own_seat = nullptr;

void forget_parent() {
  for (Seat& seat : seats) seat.state = nullptr;
  looking = false;
  own_seat = nullptr;
}

class Looker {
 public:
  explicit Looker(const Authors& authors) : reader_(authors) {}

  void run() {
    // Uneven intervals, so that the looks cannot fall into step with the samples.
    std::minstd_rand random(static_cast<uint32_t>(record::now_ns()));
    std::uniform_real_distribution spread(0.5, 1.5);
    double found_lately = 1;
    double found_ever = 0;
    while (record::recording(record::Kind::kLine)) {
      const double mean_ns = std::clamp(
          kShortestIntervalNs * std::max(0.75 / (found_lately + 1e-3), found_ever / kEnoughLooks),
          kShortestIntervalNs, kLongestIntervalNs);
      const auto interval_ns = static_cast<int64_t>(mean_ns * spread(random));
      std::this_thread::sleep_for(std::chrono::nanoseconds(interval_ns));
      bool found = false;
      for (const Seat& seat : seats) found |= look(seat, static_cast<int64_t>(mean_ns));
      found_ever += found ? 1 : 0;
      found_lately += ((found ? 1 : 0) - found_lately) / 32;
    }
  }

 private:
  bool look(const Seat& seat, int64_t weight_ns) {
    const PyThreadState* const state = seat.state;
    if (state == nullptr || seat.depth > 0) return false;
    const int64_t time_ns = record::now_ns();
    const std::string line = reader_.user_line(state);
    if (!line.empty() && !labels_.contains(line) && labels_.size() < kMostLabels) {
      labels_[line] = record::emit_text(line);
    }
    const auto label = labels_.find(line);
    record::emit({.start_ns = time_ns - weight_ns,
                  .end_ns = time_ns,
                  .value = label == labels_.end() ? 0 : label->second,
                  .thread = seat.thread,
                  .kind = record::Kind::kLine});
    return !line.empty();
  }

  StackReader reader_;
  std::unordered_map<std::string, uint64_t> labels_;
};

// The thread takes none of the job's signals, and ends with the process.
void start_looking(const Authors& authors) {
  static const int registered = pthread_atfork(nullptr, nullptr, forget_parent);
  (void)registered;
  looking = true;
  if (!StackReader::works()) throw std::runtime_error("this Python's stack cannot be read");
  const SignalsBlocked blocked;
  std::thread([authors] {
    pthread_setname_np(pthread_self(), "feedline");
    try {
      Looker(authors).run();
    } catch (const std::exception&) {
      return;  // Out of memory. The job goes on without its lines.
    }
  }).detach();
}

void take_seat() {
  for (Seat& seat : seats) {
    if (own_seat != nullptr || seat.state != nullptr) continue;
    seat.thread = record::thread_id();
    seat.depth = 0;
    seat.state = PyThreadState_Get();
    own_seat = &seat;
  }
}

void leave_seat() {
  if (own_seat != nullptr) std::exchange(own_seat, nullptr)->state = nullptr;
}

}  // namespace

std::atomic<int>& library_depth() {
  thread_local std::atomic<int> unwatched = 0;
  return own_seat != nullptr ? own_seat->depth : unwatched;
}

void bind_lines(nb::module_& module) {
  using nb::literals::operator""_a;
  module.def(
      "start_sampling_lines",
      [](std::string own, std::string standard, std::vector<std::string> libraries) {
        if (!looking) start_looking({std::move(own), std::move(standard), std::move(libraries)});
      },
      "own_folder"_a, "standard_folder"_a, "libraries"_a);
  module.def(
      "line_at",
      [](nb::handle table, int first_line, size_t offset) {
        return record::line_at(BorrowedBytes(table).bytes(), first_line, offset, PY_MINOR_VERSION);
      },
      "table"_a, "first_line"_a, "offset"_a);
  module.def("watch_lines", take_seat);
  module.def("unwatch_lines", leave_seat);
}

}  // namespace feedline::bindings
