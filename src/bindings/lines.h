#pragma once

#include <atomic>

namespace feedline::bindings {

// How many timed library calls the calling thread is inside. Its lines are looked at only at zero.
std::atomic<int>& library_depth();

}  // namespace feedline::bindings
