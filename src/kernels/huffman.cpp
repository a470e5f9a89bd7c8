// Scalar code. It is compiled for each target to get the newer ones' shift instructions.
#include "kernels/huffman.h"

#include <array>
#include <bit>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/huffman.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace feedline::kernels::HWY_NAMESPACE {
namespace {

static_assert(std::endian::native == std::endian::little);

// Where each coefficient of the zigzag sequence lies in its block.
constexpr std::array<uint8_t, 64> kZigzag = [] {
  std::array<uint8_t, 64> order{};
  size_t next = 0;
  for (int diagonal = 0; diagonal < 15; ++diagonal) {
    for (int step = 0; step <= diagonal; ++step) {
      const int row = diagonal % 2 == 1 ? step : diagonal - step;
      const int column = diagonal - row;
      if (row < 8 && column < 8) order[next++] = static_cast<uint8_t>((row * 8) + column);
    }
  }
  return order;
}();

class BitReader {
 public:
  HWY_INLINE BitReader(const uint8_t* data, size_t bit_position)
      : next_(data + (bit_position / 8)) {
    refill();
    drop(bit_position % 8);
  }

  // Fills window(), without a branch. At most 56 bits may be dropped before the next refill.
  HWY_INLINE void refill() {
    uint64_t word = 0;
    std::memcpy(&word, next_, sizeof word);
    window_ |= __builtin_bswap64(word) >> count_;
    next_ += (count_ ^ 63U) / 8;
    count_ |= 56U;
  }

  [[nodiscard]] HWY_INLINE uint64_t window() const { return window_; }

  HWY_INLINE void drop(size_t bits) {
    window_ <<= bits;
    count_ -= bits;
  }

  // Drops `bits`, which is at least one, and returns the value that ends them.
  HWY_INLINE int take_value(size_t bits, uint32_t mask) {
    const auto raw = static_cast<uint32_t>(window_ >> (-bits % 64)) & mask;
    drop(bits);
    return signed_value(raw, mask);
  }

  [[nodiscard]] HWY_INLINE size_t position(const uint8_t* data) const {
    return (static_cast<size_t>(next_ - data) * 8) - count_;
  }

 private:
  const uint8_t* next_;
  uint64_t window_ = 0;
  size_t count_ = 0;
};

constexpr size_t kInvalid = 1000;

// Each step returns the next coefficient's index: 64 or more ends the block.
//
// Each look-up waits for the one before it, so a step refills only after its look-up has begun. Two
// steps take at most 44 of the window's 64 bits, which leaves enough for the next look-up.

// For long codes and the block's very end.
template <bool kKeep>
HWY_INLINE size_t careful_step(BitReader& reader, const AcTable& table, size_t k, int16_t* block) {
  reader.refill();
  const SymbolTable::Symbol symbol = table.symbols().next(reader.window());
  const size_t zeros = symbol.value >> 4U;
  const size_t value_bits = symbol.value & 15U;
  if (symbol.code_bits == 0) return kInvalid;
  const int value = reader.take_value(symbol.code_bits + value_bits, (1U << value_bits) - 1);
  reader.refill();
  if (value_bits == 0) return zeros == 15 ? k + 16 : 64;
  if (k + zeros > 63) return kInvalid;
  if constexpr (kKeep) block[kZigzag[k + zeros]] = static_cast<int16_t>(value);
  return k + zeros + 1;
}

template <bool kKeep, bool kRefill>
HWY_INLINE size_t step(BitReader& reader, const AcTable& table, size_t k, int16_t* block) {
  const AcTable::Entry& entry = table.next(reader.window());
  if constexpr (kRefill) reader.refill();
  const size_t last = k + entry.last_offset;
  if (HWY_UNLIKELY(last > 63)) return careful_step<kKeep>(reader, table, k, block);
  const size_t next = k + entry.advance;
  if constexpr (kKeep) {
    const int value = reader.take_value(entry.bits, entry.last_mask);
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): a number, not a character.
    block[kZigzag[k + entry.lead_offset]] = entry.lead_value;
    block[kZigzag[last]] = static_cast<int16_t>(value);
  } else {
    reader.drop(entry.bits);
  }
  return next;
}

template <bool kKeep>
HWY_INLINE size_t step_through(BitReader& reader, const AcTable& table, int16_t* block) {
  for (size_t k = 1;;) {
    k = step<kKeep, true>(reader, table, k, block);
    if (k > 63) return k;
    k = step<kKeep, false>(reader, table, k, block);
    if (k > 63) return k;
  }
}

// A step over more symbols, whose values are not wanted.
template <bool kRefill>
HWY_INLINE size_t leap(BitReader& reader, const SkipTable& skip, const AcTable& table, size_t k) {
  const SkipTable::Entry& entry = skip.next(reader.window());
  if constexpr (kRefill) reader.refill();
  const size_t next = k + entry.advance;
  if (HWY_UNLIKELY(next > 64) && HWY_UNLIKELY(next - SkipTable::kEnd > 63)) {
    return careful_step<false>(reader, table, k, nullptr);
  }
  reader.drop(entry.bits);
  return next;
}

HWY_INLINE size_t leap_through(BitReader& reader, const SkipTable& skip, const AcTable& table) {
  for (size_t k = 1;;) {
    k = leap<true>(reader, skip, table, k);
    if (k > 63) return k;
    k = leap<false>(reader, skip, table, k);
    if (k > 63) return k;
  }
}

template <bool kKeep>
HWY_INLINE bool decode_block(BitReader& reader, const BlockCoding& coding, int16_t* block) {
  const SymbolTable::Symbol dc = coding.dc->next(reader.window());
  reader.refill();
  if (HWY_UNLIKELY(dc.code_bits == 0 || dc.value > 15)) return false;
  *coding.previous_dc += reader.take_value(dc.code_bits + dc.value, (1U << dc.value) - 1);
  if constexpr (kKeep) block[0] = static_cast<int16_t>(*coding.previous_dc);

  if (kKeep && coding.needs_ac) return step_through<true>(reader, *coding.ac, block) != kInvalid;
  if (coding.skip == nullptr) return step_through<false>(reader, *coding.ac, block) != kInvalid;
  return leap_through(reader, *coding.skip, *coding.ac) != kInvalid;
}

template <bool kKeep>
HWY_NOINLINE bool decode_blocks(const uint8_t* data, size_t& bit_position,
                                std::span<const BlockCoding> codings, int16_t* const* blocks) {
  BitReader reader(data, bit_position);
  for (size_t i = 0; i < codings.size(); ++i) {
    if (!decode_block<kKeep>(reader, codings[i], kKeep ? blocks[i] : nullptr)) return false;
  }
  bit_position = reader.position(data);
  return true;
}

}  // namespace

bool decode_or_skip(const uint8_t* data, size_t& bit_position, std::span<const BlockCoding> codings,
                    int16_t* const* blocks) {
  return blocks != nullptr ? decode_blocks<true>(data, bit_position, codings, blocks)
                           : decode_blocks<false>(data, bit_position, codings, blocks);
}

}  // namespace feedline::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline::kernels {

HWY_EXPORT(decode_or_skip);

bool decode_unit(const uint8_t* data, size_t& bit_position, std::span<const BlockCoding> codings,
                 int16_t* const* blocks) {
  return HWY_DYNAMIC_DISPATCH(decode_or_skip)(data, bit_position, codings, blocks);
}

}  // namespace feedline::kernels
#endif
