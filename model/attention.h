#pragma once

#include "model/forward.h"

namespace intibah {

struct AttentionRule {
  bool causal = true;
  bool scale = true;
  int64_t window = INT32_MAX;  // How many keys a query sees, itself included.
  Tensor dropout_factors;      // [T, S], each 0 or 1 / (1 - rate). Undefined for no dropout.
  Tensor hidden_keys;          // [T, S], true where a query may not see a key. Undefined for none.
  const ModelOptions* options = &kUsualOptions;
};

// softmax(Q Kᵀ / √D) V
AttentionStages reference_attention(const Tensor& q, const Tensor& k, const Tensor& v,
                                    const AttentionRule& rule = {});

// Linear attention (Katharopoulos et al., 2020) replaces exp(q · k / √D) by φ(q) · φ(k), with
// φ(x) = elu(x) + 1.
AttentionStages reference_linear_attention(const Tensor& q, const Tensor& k, const Tensor& v,
                                           const Tensor& hidden_keys = {});

// [B, H, T, T], for queries q of [B, H, T, D]. Undefined if the rate is 0.
Tensor dropout_factors(const Tensor& q, Dropout dropout, int64_t layer);

// Causal multi-head self-attention.
class Attention : public torch::nn::Module {
 public:
  Attention(const ModelConfig& config, int64_t layer, const at::Generator& generator);
  // x is [B, T, C], and so is the result. `cos_sin` is [T, D], or undefined for no rotation.
  Tensor forward(const Tensor& x, const Tensor& cos_sin, const ForwardOptions& options) const;

 private:
  // From the heads' outputs, [B, T, H, D], to the layer's, [B, T, C].
  Tensor merge_heads(Tensor heads, const ForwardOptions& options) const;

  ModelConfig config_;
  int64_t layer_;
  int64_t window_;
  Tensor to_q_, to_k_, to_v_, to_output_;  // [C, C]
  Tensor q_gain_, k_gain_;                 // [D]
};

}  // namespace intibah
