#include "pack/dealing.h"

#include <algorithm>
#include <functional>
#include <stdexcept>
#include <utility>

#include "order/permutation.h"

namespace feedline::pack {

std::vector<std::vector<uint64_t>> deal(std::span<const uint64_t> sizes, uint64_t shards,
                                        std::optional<uint64_t> seed) {
  const uint64_t samples = sizes.size() - std::ranges::count(sizes, 0);
  if (shards == 0 || shards > samples) throw std::invalid_argument("every shard needs a sample");
  std::vector<std::vector<uint64_t>> dealt(shards);
  for (auto& shard : dealt) shard.reserve((samples / shards) + 1);

  // Apart from every stream that a loader draws from the same seed.
  const order::Permutation shuffled(sizes.size(), derive(seed.value_or(0), 0x7061636B));
  uint64_t position = 0;
  const auto draw = [&] {
    while (true) {
      const uint64_t sample = seed ? shuffled(position) : position;
      ++position;
      if (sizes[sample] > 0) return sample;
    }
  };
  if (!seed) {
    for (uint64_t at = 0; at < samples; ++at) dealt[scaled(at, shards, samples)].push_back(draw());
    return dealt;
  }

  // Bytes, and the number of a shard or a sample.
  std::vector<std::pair<uint64_t, uint64_t>> loads;
  std::vector<std::pair<uint64_t, uint64_t>> round;
  loads.reserve(shards);
  for (uint64_t shard = 0; shard < shards; ++shard) loads.emplace_back(0, shard);
  for (uint64_t left = samples; left > 0; left -= round.size()) {
    // The short round comes first, so that the others can make up for it.
    round.resize(((left - 1) % shards) + 1);
    for (auto& [size, sample] : round) {
      sample = draw();
      size = sizes[sample];
    }
    std::ranges::sort(round, std::greater{});
    std::ranges::sort(loads);
    for (size_t at = 0; at < round.size(); ++at) {
      loads[at].first += round[at].first;
      dealt[loads[at].second].push_back(round[at].second);
    }
  }
  return dealt;
}

}  // namespace feedline::pack
