#pragma once

#include <bitset>

#include "model/config.h"
#include "model/dropout.h"
#include "model/tensor.h"

namespace intibah {

// `reference` is the plain tensor code in model/, which defines the answer on any device. `fused`
// is model/fast/, which is tested against it. On a GPU that becomes `libtorch`, which is LibTorch's
// own fused operations. Users cannot choose that one, so names_of() leaves it out.
enum class Kernels : uint8_t { fused, reference, libtorch };
inline Names names_of(Kernels) { return {"fused", "reference"}; }

// Those that have a fast form. Attention includes its norm of queries and keys, and their rotation.
enum class Formula : uint8_t { attention, norm, feed_forward, linear, loss };
inline Names names_of(Formula) {
  return {"attention", "norm", "feed-forward", "linear", "logits and loss"};
}
using Formulas = std::bitset<5>;

// How to compute. Where to compute is a matter of the device that holds the tensors.
struct Backend {
  Kernels kernels = Kernels::reference;
  Precision precision = Precision::float32;
  // The model fills these two in: the formulas that somebody has changed, and its options.
  Formulas as_written;
  const ModelOptions* options = &kUsualOptions;

  // The reference, if that formula must run as it is written.
  Backend for_formula(Formula formula) const {
    if (!as_written[static_cast<size_t>(formula)]) return *this;
    return {Kernels::reference, Precision::float32, as_written, options};
  }
  // Only training rounds to 16 bits. Scores and samples are always taken in float32.
  Backend in_float32() const { return {kernels}; }
  // What tensor code casts a matmul's inputs to, if they are like x.
  torch::ScalarType matmul_type(const Tensor& x) const {
    return precision == Precision::bfloat16 ? torch::kBFloat16 : x.scalar_type();
  }
};

struct Loss {
  Tensor mean;       // What training lowers. Differentiable.
  Tensor per_token;  // [B, T]: each target's surprisal in nats, from which all scores are taken.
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

  // Adds one layer's new keys and values, [1, H, T, D], and returns all that it has of them.
  std::pair<Tensor, Tensor> extend(int64_t layer, const Tensor& k, const Tensor& v) {
    const int64_t end = length + k.size(2);
    keys[layer].slice(2, length, end).copy_(k);
    values[layer].slice(2, length, end).copy_(v);
    return {keys[layer].slice(2, 0, end), values[layer].slice(2, 0, end)};
  }

  Tensors keys, values;  // [layer][1, H, context, D]
  int64_t length = 0;
  Tensor inputs;  // [1, length, C]: the embeddings, for a model that must read them again.
};

// How to run one forward pass.
struct ForwardOptions {
  Backend backend;
  Dropout dropout;
  KvCache* cache = nullptr;  // Read and extended. For one sequence, without gradients.
  std::vector<AttentionStages>* trace = nullptr;  // Receives each layer's stages, as [B, H, ...].
  std::vector<HeadId> ablated;                    // These heads' outputs become zero.
  Tensor hidden_keys;  // [T, S], true where a query may not see a key. Usually undefined.

  int64_t past() const { return cache != nullptr ? cache->length : 0; }
};

}  // namespace intibah
