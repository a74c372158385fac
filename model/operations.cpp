#include "model/operations.h"

#include "model/fused_operations.h"
#include "model/kernels/rows.h"

namespace intibah {

Tensor random_matrix(int64_t rows, int64_t columns) {
  return torch::empty({rows, columns}).uniform_(-1, 1) / std::sqrt(columns);
}

Tensor linear(const Tensor& x, torch::TensorList matrices, Backend backend) {
  if (backend == Backend::simd) return fused_linear(x.contiguous(), matrices);
  const auto type = backend == Backend::bfloat16 ? torch::kBFloat16 : x.scalar_type();
  return x.to(type).matmul(torch::cat(matrices).to(type).t());
}

Tensor rms_norm(const Tensor& x, const Tensor& gain, Backend backend) {
  if (backend == Backend::simd) return fused_rms_norm(x.contiguous(), gain);
  const Tensor exact = x.to(gain.dtype());
  return exact * (exact.square().mean(-1, /*keepdim=*/true) + kernels::kNormEpsilon).rsqrt() * gain;
}

Tensor swiglu(const Tensor& gate_up, Backend backend) {
  if (backend == Backend::simd) return fused_swiglu(gate_up.contiguous());
  const Tensors halves = gate_up.chunk(2, -1);
  return torch::silu(halves[0]) * halves[1];
}

Loss prediction_loss(const Tensor& x, const Tensor& matrix, const Tensor& targets,
                     Backend backend) {
  if (backend == Backend::simd) return fused_loss(x.contiguous(), matrix, targets.contiguous());
  const Tensor log_chances = linear(x, {matrix}, backend).log_softmax(-1, matrix.scalar_type());
  const Tensor losses = -log_chances.gather(-1, targets.unsqueeze(-1)).squeeze(-1);
  return {losses.mean(), losses.detach()};
}

}  // namespace intibah
