#pragma once

#include "model/pass.h"

namespace intibah {

struct AttentionRule {
  bool causal = true;
  bool scale = true;
  int64_t window = INT32_MAX;  // How many keys a query sees, itself included.
  Tensor dropout_factors;      // [T, S], each 0 or 1 / (1 - rate). Undefined for no dropout.
};

// [T, S], true where a query may see a key. The queries are the last T of the S positions.
Tensor causal_mask(const Tensor& q, const Tensor& k, int64_t window = INT32_MAX);

// softmax(Q Kᵀ / √D) V
AttentionStages reference_attention(const Tensor& q, const Tensor& k, const Tensor& v,
                                    const AttentionRule& rule = {});

// Causal multi-head self-attention.
class Attention : public torch::nn::Module {
 public:
  Attention(const ModelConfig& config, int64_t layer);
  // x is [B, T, C], and so is the result. `turns` is [T, D], or undefined for no rotation.
  Tensor forward(const Tensor& x, const Tensor& turns, const Pass& pass) const;

 private:
  Tensor attend_with_tensors(const Tensor& qkv, const Tensor& turns, const Pass& pass) const;

  ModelConfig config_;
  int64_t layer_;
  int64_t window_;
  Tensor to_q_, to_k_, to_v_, to_output_;  // [C, C]
  Tensor q_gain_, k_gain_;                 // [D]
};

}  // namespace intibah
