#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace feedline::pack {

inline constexpr uint64_t kBlockBytes = 512;

// The blocks ahead of a member's content: USTAR's, after a PAX header where the name or the size
// needs one. They name no owner and no time, so that equal members give equal bytes.
std::string tar_header(std::string_view name, uint64_t size);

// The zeros that follow so much content.
constexpr uint64_t padding_bytes(uint64_t size) {
  return (kBlockBytes - (size % kBlockBytes)) % kBlockBytes;
}

}  // namespace feedline::pack
