#pragma once

#include <string>
#include <vector>

namespace feedline::kernels {

// The instruction sets that this build has kernels for and this machine runs, the best first.
std::vector<std::string> targets();

// Makes every kernel use one of targets(). For tests and benchmarks: no kernel may be running.
void use_target(const std::string& name);

}  // namespace feedline::kernels
