#include "kernels/targets.h"

#include <hwy/highway.h>
#include <hwy/targets.h>

#include <stdexcept>

namespace feedline::kernels {
namespace {

// Read once, because use_target() narrows what Highway reports.
const std::vector<int64_t>& available() {
  static const std::vector<int64_t> all = hwy::SupportedAndGeneratedTargets();
  return all;
}

}  // namespace

std::vector<std::string> targets() {
  std::vector<std::string> names;
  for (const int64_t target : available()) names.emplace_back(hwy::TargetName(target));
  return names;
}

void use_target(const std::string& name) {
  for (const int64_t target : available()) {
    if (name == hwy::TargetName(target)) {
      hwy::SetSupportedTargetsForTest(target);
      return;
    }
  }
  throw std::invalid_argument("this machine does not run the target " + name);
}

}  // namespace feedline::kernels
