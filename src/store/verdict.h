#pragma once

#include <string>

#include "store/transfer.h"

namespace feedline::store {

// What to do about a transfer that has not brought what was wanted.
struct Verdict {
  enum class Action : uint8_t {
    kRetry,
    // It may be a wrong address, so a host that has never answered gets few tries.
    kRetryUnreached,
    kRenewCredentials,
    kChangeRegion,
    kShiftClock,
    // As Refused.
    kRefuse,
    kFail,
  };

  Action action = Action::kFail;
  // Neither holds a secret, or any but one word of the server's text.
  std::string cause;
  std::string remedy;
  // For kChangeRegion and for kShiftClock.
  std::string region{};
  int64_t clock_behind_s = 0;
};

Verdict judge(const Ending& ending, const Address& address);

// Whether S3 says that the bucket is elsewhere, and not in which region.
bool withholds_region(const Ending& ending);

}  // namespace feedline::store
