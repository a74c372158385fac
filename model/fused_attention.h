#pragma once

#include "model/pass.h"

namespace intibah {

struct FusedAttention {
  Tensor q_gain, k_gain;       // [D], or both undefined for no QK-norm.
  Tensor turns;                // [T, D], or undefined for no rotation.
  int64_t window = INT32_MAX;  // How many keys a query sees, itself included.
  int64_t layer = 0;           // Chooses the cache and the dropout masks.
};

// QK-norm, rotation and causal attention in one visit to each head, with heads spread over threads.
// From qkv, [B, T, 3, H, D], it gives [B, T, H, D], and never stores a T × T matrix.
Tensor fused_attention(const Tensor& qkv, const FusedAttention& how = {}, const Pass& pass = {});

// The kernel's dropout masks for queries q, [B, H, T, D], as [B, H, T, T] for the reference.
// Undefined if the rate is 0.
Tensor dropout_factors(const Tensor& q, Dropout dropout, int64_t layer);

}  // namespace intibah
