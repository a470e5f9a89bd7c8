#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/huffman_table.h"

namespace feedline::kernels {

// One block of a sequential JPEG's minimum coded unit.
struct BlockCoding {
  const SymbolTable* dc = nullptr;
  const AcTable* ac = nullptr;
  uint32_t* previous_dc = nullptr;  // Shared by the blocks of a component.
  // Optional, and made from `ac`. It repays its making only on much data.
  const SkipTable* skip = nullptr;
  // False for a block that is decoded to a single sample, which is its DC coefficient.
  bool needs_ac = true;
};

// decode_unit() reads at most this far past `bit_position`: 10 blocks of 64 coefficients of 31
// bits, and the reader's look-ahead.
inline constexpr size_t kMostUnitBytes = 2560;

// Decodes one unit from unstuffed data and advances `bit_position`. `blocks` points to one zeroed
// block of 64 coefficients for each coding, or is null to pass over the unit. Returns false on
// anything that the standard does not allow.
bool decode_unit(const uint8_t* data, size_t& bit_position, std::span<const BlockCoding> codings,
                 int16_t* const* blocks);

}  // namespace feedline::kernels
