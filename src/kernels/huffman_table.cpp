#include "kernels/huffman_table.h"

#include <algorithm>

namespace feedline::kernels {
namespace {

constexpr int kIndexBits = SymbolTable::kIndexBits;
constexpr int kIndexes = 1 << kIndexBits;

// The entry for one AC symbol alone. Its upper four bits count the zeros before a coefficient,
// and its lower four give the coefficient's length.
AcTable::Entry single(SymbolTable::Symbol symbol) {
  const int zeros = symbol.value >> 4;
  const int value_bits = symbol.value & 15;
  if (symbol.code_bits == 0 || value_bits > AcTable::kMostValueBits) return {};
  const bool ends_block = value_bits == 0 && zeros != 15;
  AcTable::Entry entry;
  entry.bits = static_cast<uint8_t>(symbol.code_bits + value_bits);
  entry.advance = static_cast<uint8_t>(ends_block ? AcTable::kPastBlock : zeros + 1);
  entry.last_mask = static_cast<uint16_t>((1 << value_bits) - 1);
  entry.last_offset = static_cast<uint16_t>(ends_block ? 0 : zeros);
  return entry;
}

}  // namespace

SymbolTable::SymbolTable(const HuffmanCode& code) {
  std::ranges::copy(code.symbols, symbols_.begin());
  int32_t next_code = 0;
  int32_t next_symbol = 0;
  for (int length = 1; length <= 16; ++length) {
    symbol_offset_[length] = next_symbol - next_code;
    for (int i = 0; i < code.counts[length - 1]; ++i, ++next_code, ++next_symbol) {
      if (length > kIndexBits) continue;
      const int spare = kIndexBits - length;
      std::fill_n(&short_[next_code << spare], 1 << spare,
                  Symbol{static_cast<uint8_t>(length), symbols_[next_symbol]});
    }
    code_end_[length] = next_code;
    next_code *= 2;
  }
}

AcTable::AcTable(const HuffmanCode& code) : symbols_(code) {
  for (int index = 0; index < kIndexes; ++index) {
    const Entry lead = single(symbols_.short_symbol(index));
    Entry& entry = entries_[index];
    entry = lead;
    const int spare = kIndexBits - lead.bits;
    if (lead.last_mask == 0 || lead.last_mask > 127 || spare <= 0) continue;

    const SymbolTable::Symbol second = symbols_.short_symbol((index << lead.bits) % kIndexes);
    const Entry last = single(second);
    if (second.code_bits > spare || last.last_offset == kPastBlock) continue;
    entry.bits += last.bits;
    entry.advance += last.advance;
    entry.lead_offset = static_cast<uint8_t>(lead.last_offset);
    entry.lead_value =
        static_cast<int8_t>(signed_value((index >> spare) & lead.last_mask, lead.last_mask));
    entry.last_mask = last.last_mask;
    entry.last_offset = static_cast<uint16_t>(lead.advance + last.last_offset);
  }
}

SkipTable::SkipTable(const SymbolTable& symbols) {
  // Each narrower index has a table too, at [1 << width, 2 << width). An entry is its first symbol
  // and then the entry of the bits that are left.
  std::array<Entry, 1 << kIndexBits> narrower;
  for (int width = 1; width <= kIndexBits; ++width) {
    Entry* const table = width == kIndexBits ? entries_.data() : &narrower[size_t{1} << width];
    for (size_t index = 0; index < size_t{1} << width;) {
      const SymbolTable::Symbol symbol = symbols.next(uint64_t{index} << (64 - width));
      const AcTable::Entry first = single(symbol);
      if (first.bits == 0 || symbol.code_bits > width) {
        ++index;
        continue;
      }
      const size_t count = size_t{1} << (width - symbol.code_bits);
      const bool ends = first.advance == AcTable::kPastBlock;
      std::fill_n(&table[index], count, Entry{first.bits, ends ? kEnd : first.advance});
      const size_t rests = ends || first.bits >= width ? 0 : size_t{1} << (width - first.bits);
      for (size_t i = 0; rests != 0 && i < count; ++i) {
        const Entry rest = narrower[rests + (i & (rests - 1))];
        if (first.advance + (rest.advance % kEnd) >= kUnknown) continue;
        table[index + i].bits += rest.bits;
        table[index + i].advance += rest.advance;
      }
      index += count;
    }
  }
}

}  // namespace feedline::kernels
