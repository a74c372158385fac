#pragma once

#include "model/pass.h"

// The model's building blocks. Each states its formula in operations.cpp, and hands over to
// fused_operations.cpp for Backend::simd.
namespace intibah {

// Uniform within ±1/√columns, which keeps a product's output about as large as its input.
Tensor random_matrix(int64_t rows, int64_t columns);

// x Wᵀ for each W, [outputs, C], with the results side by side.
Tensor linear(const Tensor& x, torch::TensorList matrices, Backend backend);

// Scales each vector to a root mean square of 1, and then by `gain`.
Tensor rms_norm(const Tensor& x, const Tensor& gain, Backend backend);

// silu(gate) ∘ up, from the two side by side.
Tensor swiglu(const Tensor& gate_up, Backend backend);

struct Loss {
  Tensor mean;       // Differentiable.
  Tensor per_token;  // [B, T], in nats.
};

// The cross-entropy of the logits x Wᵀ against `targets`, [B, T].
Loss prediction_loss(const Tensor& x, const Tensor& matrix, const Tensor& targets, Backend backend);

}  // namespace intibah
