#pragma once

#include "model/operations.h"

// The functions of operations.h on the kernels, for contiguous float32 tensors on the CPU.
namespace intibah {

Tensor fused_linear(const Tensor& x, torch::TensorList matrices);
Tensor fused_rms_norm(const Tensor& x, const Tensor& gain);
Tensor fused_swiglu(const Tensor& gate_up);
Loss fused_loss(const Tensor& x, const Tensor& matrix, const Tensor& targets);

}  // namespace intibah
