#pragma once

#include "model/pass.h"

// Linear attention (Katharopoulos et al., 2020) replaces exp(q · k / √D) by φ(q) · φ(k), with
// φ(x) = elu(x) + 1. Because that factors, all earlier keys and values sum to one D × D matrix.
namespace intibah {

// Causal, through the whole matrix of weights. Shapes are as in reference_attention().
AttentionStages reference_linear_attention(const Tensor& q, const Tensor& k, const Tensor& v);

// The same output, in time and memory linear in T. All are [B, H, T, D].
Tensor linear_attention(const Tensor& q, const Tensor& k, const Tensor& v);

}  // namespace intibah
