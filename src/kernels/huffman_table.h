#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace feedline::kernels {

// A JPEG Huffman code, as a DHT segment gives it: how many codes have 1, 2 ... 16 bits, and their
// symbols in that order. The counts must not overflow the code space.
struct HuffmanCode {
  std::span<const uint8_t, 16> counts;
  std::span<const uint8_t, 256> symbols;
};

// Decodes one symbol at a time.
class SymbolTable {
 public:
  static constexpr int kIndexBits = 10;

  struct Symbol {
    uint8_t code_bits = 0;  // Zero: there is no such code.
    uint8_t value = 0;
  };

  explicit SymbolTable(const HuffmanCode& code);

  // The symbol whose code starts the kIndexBits bits of `index`, if the code is that short.
  [[nodiscard]] Symbol short_symbol(uint64_t index) const { return short_[index]; }

  // The symbol whose code starts at the top of `bits`.
  [[nodiscard]] Symbol next(uint64_t bits) const {
    const Symbol symbol = short_[bits >> (64 - kIndexBits)];
    if (symbol.code_bits != 0) [[likely]] {
      return symbol;
    }
    for (int length = kIndexBits + 1; length <= 16; ++length) {
      const auto code = static_cast<int32_t>(bits >> (64 - length));
      if (code < code_end_[length]) {
        return {static_cast<uint8_t>(length), symbols_[code + symbol_offset_[length]]};
      }
    }
    return {};
  }

 private:
  std::array<Symbol, 1 << kIndexBits> short_{};
  std::array<int32_t, 17> code_end_{};
  std::array<int32_t, 17> symbol_offset_{};
  std::array<uint8_t, 256> symbols_{};
};

// Decodes AC coefficients, two at a time where their codes are short. Each look-up has to wait for
// the one before it, so the number of look-ups sets the speed.
class AcTable {
 public:
  static constexpr int kIndexBits = SymbolTable::kIndexBits;
  static constexpr int kMostValueBits = 10;
  // As `advance`, it ends the block. As `last_offset`, it sends the decoder to symbols().
  static constexpr uint8_t kPastBlock = 64;

  // A leading coefficient that lies wholly within the index, and a last one whose code does. Every
  // entry stores twice, so that the decoder need not branch: where there is no coefficient, a zero
  // goes to a place that is zero or about to be written. Offsets count from the next coefficient.
  struct Entry {
    uint8_t bits = 0;
    uint8_t advance = 0;
    uint8_t lead_offset = 0;
    int8_t lead_value = 0;
    uint16_t last_mask = 0;  // The last coefficient is the lowest of `bits`, under this mask.
    uint16_t last_offset = kPastBlock;
  };

  explicit AcTable(const HuffmanCode& code);

  [[nodiscard]] const Entry& next(uint64_t bits) const {
    return entries_[bits >> (64 - kIndexBits)];
  }
  [[nodiscard]] const SymbolTable& symbols() const { return symbols_; }

 private:
  SymbolTable symbols_;
  std::array<Entry, 1 << kIndexBits> entries_;
};

// Passes over AC coefficients whose values are not wanted: all those whose codes lie within the
// index, with one look-up.
class SkipTable {
 public:
  static constexpr int kIndexBits = 12;
  // As `advance`, the first symbol is too long for this table.
  static constexpr uint8_t kUnknown = 64;
  // Added to `advance` where the last symbol ends the block.
  static constexpr uint8_t kEnd = 128;

  struct Entry {
    uint8_t bits = 0;
    uint8_t advance = kUnknown;
  };

  explicit SkipTable(const SymbolTable& symbols);

  [[nodiscard]] const Entry& next(uint64_t bits) const {
    return entries_[bits >> (64 - kIndexBits)];
  }

 private:
  std::array<Entry, 1 << kIndexBits> entries_;
};

// JPEG writes a negative value as its ones' complement, in as many bits as `mask` has.
inline int signed_value(uint32_t raw, uint32_t mask) {
  const int negative = static_cast<int>((2 * raw) - mask) >> 31;
  return static_cast<int>(raw) - (static_cast<int>(mask) & negative);
}

}  // namespace feedline::kernels
