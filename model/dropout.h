#pragma once

#include "base/hash.h"

namespace intibah {

// Dropout of attention weights. A mask is a hash of these numbers, so it is never stored.
struct Dropout {
  float rate = 0;
  uint64_t seed = 0;           // Differs from step to step.
  int64_t first_sequence = 0;  // Where this micro-batch starts in the step's batch.

  uint32_t stream(int64_t sequence, int64_t layer, int64_t head) const {
    return mix(mix(mix(seed, first_sequence + sequence), layer), head);
  }

  // What one weight is multiplied by: 0, or 1 / (1 - rate). The hash is MurmurHash3's last step.
  float factor(uint32_t stream, uint32_t query, uint32_t key) const {
    uint32_t x = (query * 0x9E3779B1 + stream) ^ (key * 0x27D4EB2F);
    x = (x ^ (x >> 16)) * 0x85EBCA6B;
    x = (x ^ (x >> 13)) * 0xC2B2AE35;
    return x >= static_cast<uint32_t>(rate * 0x1p32F) ? 1 / (1 - rate) : 0;
  }
};

}  // namespace intibah
