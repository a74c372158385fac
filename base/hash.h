#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string_view>

// Hashes that are the same on every machine, because files store them and runs repeat by them.
namespace intibah {

// Mixes `value` into `state`, with SplitMix64's constants.
constexpr uint64_t mix(uint64_t state, uint64_t value) {
  uint64_t x = state * 0x9E3779B97F4A7C15 + value + 1;
  x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9;
  x = (x ^ (x >> 27)) * 0x94D049BB133111EB;
  return x ^ (x >> 31);
}

// Training keeps no random generator. What it draws follows from the run's seed, its purpose, and
// the number of the step or the epoch. So a resumed run draws what it would have.
enum class Purpose : uint8_t { shuffling = 1, dropout = 2, negatives = 3 };
constexpr uint64_t random_seed(uint64_t seed, Purpose purpose, uint64_t number) {
  return mix(mix(static_cast<uint64_t>(purpose), seed), number);
}

// In [0, 1).
constexpr double to_unit_interval(uint64_t hash) {
  return static_cast<double>(hash >> 11) * 0x1p-53;
}

// Detects damage, not forgery.
inline uint64_t checksum(std::string_view bytes) {
  uint64_t state = bytes.size();
  for (size_t at = 0; at < bytes.size(); at += 8) {
    uint64_t word = 0;
    std::memcpy(&word, bytes.data() + at, std::min<size_t>(8, bytes.size() - at));
    state = mix(state, word);
  }
  return state;
}

}  // namespace intibah
