#pragma once

#include "model/forward.h"

// The model's building blocks. Each states its formula in operations.cpp, and hands over to
// model/fast/ where that has a kernel for it, unless probe.h finds that the two now differ.
namespace intibah {

// Uniform within ±1/√columns, which keeps a matmul's output about as large as its input.
Tensor random_matrix(int64_t rows, int64_t columns, const at::Generator& generator);

// x Wᵀ for each W, [outputs, C], with the results side by side.
Tensor linear(const Tensor& x, torch::TensorList matrices, Backend backend);

// Scales each vector to a root mean square of 1, and multiplies it by `gain`, a learned vector.
Tensor rms_norm(const Tensor& x, const Tensor& gain, Backend backend);

// Splits the last dimension into gate and up, and returns silu(gate) * up.
Tensor swiglu(const Tensor& gate_up, Backend backend);

// x Wᵀ, with a row of W for each piece. Training, scoring and sampling all take their logits here.
Tensor output_logits(const Tensor& x, const Tensor& matrix, Backend backend);

// The cross-entropy of those logits plus `bias` against `targets`, [B, T]. The bias is a constant.
Loss cross_entropy(const Tensor& x, const Tensor& matrix, const Tensor& targets, Backend backend,
                   const Tensor& bias = {});

}  // namespace intibah
