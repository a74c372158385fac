#pragma once

#include "model/pass.h"

// The faster forms of the middle of Attention::forward: from the projected q, k and v, packed as
// [B, T, 3, H, D], to the heads' outputs, [B, T, H, D].
namespace intibah::fast {

struct AttentionLayer {
  Tensor q_gain, k_gain;       // [D], or both undefined for no QK-norm.
  Tensor cos_sin;              // [T, D], or undefined for no rotary positions.
  int64_t window = INT32_MAX;  // How many keys a query sees, itself included.
  int64_t layer = 0;           // Chooses the cache and the dropout masks.
  bool linear = false;         // Linear attention, in place of the softmax.
};

// Whether attention() can serve this pass. None of its forms keeps the stages that a trace needs.
bool can_attend(const Tensor& qkv, const AttentionLayer& how, const Pass& pass);

// Takes one of the two forms below, or else LibTorch's fused attention, which is the GPU's form.
Tensor attention(const Tensor& qkv, const AttentionLayer& how, const Pass& pass);

// QK-norm, rotation and causal attention on the SIMD kernels, in one visit to each head. It never
// stores a T × T matrix.
Tensor flash_attention(const Tensor& qkv, const AttentionLayer& how = {}, const Pass& pass = {});

// Linear attention in time and memory linear in T. All are [B, H, T, D].
Tensor chunked_linear_attention(const Tensor& q, const Tensor& k, const Tensor& v);

// The kernel's dropout masks for queries q, [B, H, T, D], as [B, H, T, T] for the reference.
// Undefined if the rate is 0.
Tensor dropout_factors(const Tensor& q, Dropout dropout, int64_t layer);

}  // namespace intibah::fast
