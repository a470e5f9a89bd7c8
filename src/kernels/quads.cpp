#include "kernels/quads.h"

#include <algorithm>
#include <span>

#include "base/geometry.h"

namespace feedline::kernels {

std::optional<Quads> make_quads(const Taps& taps) {
  if (!taps.short_bits) return std::nullopt;
  // A load of 16 bytes serves two pairs.
  constexpr int kFurthest = 16 - 4;
  const std::span<const Taps::Output> outputs = taps.outputs;
  Quads made{*taps.short_bits, 0, {}};
  made.quads.resize(round_up<size_t>(outputs.size(), Quads::kMultiple) / 4);
  for (size_t start = 0; start < outputs.size(); start += 4) {
    const auto four = outputs.subspan(start, std::min<size_t>(4, outputs.size() - start));
    Quads::Quad& quad = made.quads[start / 4];
    quad.first = std::ranges::min(four, {}, &Taps::Output::first).first;
    for (size_t i = 0; i < four.size(); ++i) {
      const int offset = four[i].first - quad.first;
      const int pairs = divide_up(four[i].count, 2);
      if (offset > kFurthest || pairs > Quads::kMostPairs) return std::nullopt;
      made.pairs = std::max(made.pairs, pairs);
      // An index with its top bit set gives zero.
      quad.shuffle[i] = 0x80018000U + (offset * 0x00010001U);
      for (int pair = 0; pair < pairs; ++pair) {
        quad.weights[pair][i] = taps.pairs[four[i].pair_index + pair].low;
      }
    }
  }
  return made;
}

}  // namespace feedline::kernels
