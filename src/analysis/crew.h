#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "analysis/run.h"
#include "analysis/steps.h"
#include "analysis/work.h"

// The threads of a feedline.Loader, which share each batch by sample.
namespace feedline::analysis {

// Readers, native makers and Python's threads, which also assemble.
inline constexpr size_t kPools = 3;
inline constexpr std::array<const char*, kPools> kPoolNames{"read", "make", "python"};

struct Seat {
  record::Name loader = 0;
  size_t pool = 0;
  // Within its pool. Threads that are started again take the numbers of those before them.
  int number = 0;
};

// Of every loader, by thread.
std::unordered_map<uint32_t, Seat> find_seats(const record::LogReader& log);

// Which of a loader's batches were delivered within a window. It is shown a log backwards, and so
// learns of each before the work on it.
class Delivered {
 public:
  Delivered(record::Name loader, const Window& window) : loader_(loader), window_(window) {}

  void visit(const record::Event& event);
  // Takes the kPiece or kLoaded that was visited last.
  [[nodiscard]] bool has(const record::Event& event) const;

 private:
  record::Name loader_;
  const Window& window_;
  std::unordered_set<uint64_t> batches_;
  bool has_nearest_ = false;
};

struct Pool {
  int threads = 0;
  // For the batches that were delivered within the window.
  double work_s = 0;
  double cpu_s = 0;
  // Within the window, for whichever batch.
  double busy_s = 0;
  // Thread-seconds within the window of idling although the trainer waited.
  double held_up_s = 0;
};

struct Crew {
  std::array<Pool, kPools> pools;
  // Thread-seconds within the window in which a sample was being read, and more could have been
  // made at once than were.
  double starved_s = 0;
};

// Empty for a loader with no such threads. Adds the batches' times to `work`.
std::optional<Crew> measure_crew(const record::LogReader& log, record::Name loader,
                                 const Window& window, Work& work);

}  // namespace feedline::analysis
