#pragma once

#include "base/hash.h"
#include "model/config.h"
#include "model/tensor.h"

namespace intibah {

// Three ways to compute the same model.
enum class Backend : uint8_t {
  reference,  // Plain tensor code, on any device and in any precision. It defines the answer.
  simd,       // model/kernels: float32 on the CPU.
  bfloat16,   // For GPUs: LibTorch's products and attention in bfloat16, on float32 weights.
};

// The formula, stage by stage, for T queries and S keys. Any leading dimensions are kept.
struct AttentionStages {
  Tensor q;                                // [T, D]
  Tensor k, v;                             // [S, D]
  Tensor scores, scaled, masked, weights;  // [T, S]
  Tensor output;                           // [T, D]
};

// The keys and values of the tokens read so far, so that each new token is one step's work.
struct KvCache {
  KvCache(const ModelConfig& config, torch::Device device) {
    for (int64_t layer = 0; layer < config.layers; ++layer) {
      keys.push_back(torch::empty({1, config.heads, config.context, config.head_size()}, device));
      values.push_back(torch::empty_like(keys.back()));
    }
  }

  Tensors keys, values;  // [layer][1, H, context, D]
  int64_t length = 0;
};

// Dropout of attention weights. A mask is a function of these numbers, so it is never stored.
struct Dropout {
  float rate = 0;
  uint64_t seed = 0;           // Differs from step to step.
  int64_t first_sequence = 0;  // This batch's place among the step's sequences.

  uint32_t stream(int64_t sequence, int64_t layer, int64_t head) const {
    return mix(mix(mix(seed, first_sequence + sequence), layer), head);
  }
};

// How to run the model once.
struct Pass {
  Backend backend = Backend::reference;
  Dropout dropout;
  KvCache* cache = nullptr;                       // Read and extended. For one sequence, no grad.
  std::vector<AttentionStages>* trace = nullptr;  // Receives each layer's stages, as [B, H, ...].
  std::vector<HeadId> ablated;                    // These heads' outputs become zero.

  int64_t past() const { return cache != nullptr ? cache->length : 0; }
};

}  // namespace intibah
