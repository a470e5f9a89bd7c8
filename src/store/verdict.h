#pragma once

#include <string>

#include "store/transfer.h"

namespace feedline::store {

// What to do about a transfer that has not brought what was wanted.
struct Verdict {
  enum class Action : uint8_t {
    kRetry,
    kRetryUnreached,  // It may be a wrong address, so a host that has never answered gets few
                      // tries.
    kRenewCredentials,
    kChangeRegion,
    kRefuse,
    kFail,
  };

  Action action = Action::kFail;
  // Neither holds a secret, or any but one word of the server's text.
  std::string cause;
  std::string remedy;
  std::string region;
};

Verdict judge(const Ending& ending, const Address& address);

}  // namespace feedline::store
