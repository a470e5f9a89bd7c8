#include "store/sha256.h"

#include <array>
#include <bit>
#include <cstdint>

namespace feedline::store {
namespace {

constexpr size_t kShaBlockBytes = 64;

// FIPS 180-4 takes its constants from the first primes: 32 bits of the fraction of a root of each.
template <size_t Count>
constexpr std::array<uint32_t, Count> fractions_of_roots(int degree) {
  std::array<uint32_t, Count> fractions{};
  uint64_t prime = 1;
  for (uint32_t& fraction : fractions) {
    for (uint64_t divisor = ++prime - 1; divisor > 1;)
      divisor = prime % divisor == 0 ? prime++ : divisor - 1;
    uint64_t root = 0;
    for (uint64_t bit = uint64_t{1} << 36; bit > 0; bit >>= 1) {
      __uint128_t power = 1;
      for (int factor = 0; factor < degree; ++factor) power *= root | bit;
      if (power <= __uint128_t{prime} << (32 * degree)) root |= bit;
    }
    fraction = static_cast<uint32_t>(root);
  }
  return fractions;
}

void compress_block(std::array<uint32_t, 8>& state, std::string_view block) {
  static constexpr auto kRoundConstants = fractions_of_roots<64>(3);
  std::array<uint32_t, 64> words{};
  for (size_t at = 0; at < kShaBlockBytes; ++at)
    words[at / 4] = (words[at / 4] << 8) | static_cast<uint8_t>(block[at]);
  for (size_t at = 16; at < words.size(); ++at) {
    const uint32_t early = words[at - 15];
    const uint32_t late = words[at - 2];
    words[at] = words[at - 16] + words[at - 7] +
                (std::rotr(early, 7) ^ std::rotr(early, 18) ^ (early >> 3)) +
                (std::rotr(late, 17) ^ std::rotr(late, 19) ^ (late >> 10));
  }
  std::array<uint32_t, 8> mixed = state;
  for (size_t round = 0; round < words.size(); ++round) {
    const auto [a, b, c, d, e, f, g, h] = mixed;
    const uint32_t first = h + (std::rotr(e, 6) ^ std::rotr(e, 11) ^ std::rotr(e, 25)) +
                           ((e & f) ^ (~e & g)) + kRoundConstants[round] + words[round];
    const uint32_t second =
        (std::rotr(a, 2) ^ std::rotr(a, 13) ^ std::rotr(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
    mixed = {first + second, a, b, c, d + first, e, f, g};
  }
  for (size_t at = 0; at < state.size(); ++at) state[at] += mixed[at];
}

void append_big_endian(std::string& text, uint64_t value, int bytes) {
  while (bytes-- > 0) text += static_cast<char>(value >> (8 * bytes));
}

}  // namespace

std::string sha256(std::string_view message) {
  static constexpr auto kFirstState = fractions_of_roots<8>(2);
  std::string padded = std::string(message) + '\x80';
  padded.append(-(padded.size() + 8) % kShaBlockBytes, '\0');
  append_big_endian(padded, message.size() * 8, 8);
  std::array<uint32_t, 8> state = kFirstState;
  for (size_t at = 0; at < padded.size(); at += kShaBlockBytes)
    compress_block(state, std::string_view(padded).substr(at));
  std::string hash;
  for (const uint32_t word : state) append_big_endian(hash, word, 4);
  return hash;
}

std::string hmac_sha256(std::string_view key, std::string_view message) {
  const auto masked = [block = key.size() > kShaBlockBytes ? sha256(key)
                                                           : std::string(key)](char mask) {
    std::string result(kShaBlockBytes, mask);
    for (size_t at = 0; at < block.size(); ++at) result[at] = static_cast<char>(block[at] ^ mask);
    return result;
  };
  return sha256(masked('\x5c') + sha256(masked('\x36').append(message)));
}

}  // namespace feedline::store
