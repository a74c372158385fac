#pragma once

#include "model/pass.h"

// The functions of model/operations.h on the SIMD kernels, for contiguous tensors.
namespace intibah::fast {

// The kernels work in float32 on the CPU.
inline bool has_kernels(const Tensor& x, Backend backend) {
  return backend.kernels == Kernels::fused && backend.precision == Precision::float32 && x.is_cpu();
}

Tensor linear(const Tensor& x, torch::TensorList matrices);
Tensor rms_norm(const Tensor& x, const Tensor& gain);
Tensor swiglu(const Tensor& gate_up);
Loss cross_entropy(const Tensor& x, const Tensor& matrix, const Tensor& targets,
                   const Tensor& bias);

}  // namespace intibah::fast
