#include "model/operations.h"

#include "model/fast/fast.h"

namespace intibah {

Tensor random_matrix(int64_t rows, int64_t columns, const at::Generator& generator) {
  return torch::empty({rows, columns}).uniform_(-1, 1, generator) / std::sqrt(columns);
}

Tensor linear(const Tensor& x, torch::TensorList matrices, Backend backend) {
  // With more than C tokens, joining the matrices copies less than joining the results, and x is
  // rounded only once.
  if (matrices.size() > 1 && x.numel() > x.size(-1) * x.size(-1))
    return linear(x, {torch::cat(matrices)}, backend);
  backend = backend.for_formula(Formula::linear);
  if (fast::has_kernels(x, backend))
    return fast::linear(x.contiguous(), matrices, backend.precision);
  const auto type = backend.matmul_type(x);
  Tensors results;
  for (const Tensor& matrix : matrices) results.push_back(x.to(type).matmul(matrix.to(type).t()));
  return results.size() == 1 ? results[0] : torch::cat(results, -1);
}

Tensor rms_norm(const Tensor& x, const Tensor& gain, Backend backend) {
  backend = backend.for_formula(Formula::norm);
  if (fast::has_kernels(x, backend)) return fast::rms_norm(x.contiguous(), gain);
  const Tensor exact = x.to(gain.dtype());
  if (backend.kernels == Kernels::libtorch)
    return torch::rms_norm(exact, {x.size(-1)}, gain, kNormEpsilon);

  return exact * (exact.square().mean(-1, /*keepdim=*/true) + kNormEpsilon).rsqrt() * gain;
}

Tensor swiglu(const Tensor& gate_up, Backend backend) {
  if (fast::has_kernels(gate_up, backend.for_formula(Formula::feed_forward)))
    return fast::swiglu(gate_up.contiguous());

  const Tensors halves = gate_up.chunk(2, -1);
  return torch::silu(halves[0]) * halves[1];
}

Tensor output_logits(const Tensor& x, const Tensor& matrix, Backend backend) {
  return linear(x, {matrix}, backend);
}

Loss cross_entropy(const Tensor& x, const Tensor& matrix, const Tensor& targets, Backend backend,
                   const Tensor& bias) {
  const Backend own = backend.for_formula(Formula::loss);
  if (fast::has_kernels(x, own))
    return fast::cross_entropy(x.contiguous(), matrix, targets.contiguous(), bias,
                               backend.precision);
  // A GPU's fastest matmuls need a multiple of 64 rows, so pieces that cannot occur are added.
  if (const int64_t spare = -matrix.size(0) & 63;
      spare > 0 && bias.defined() && own.kernels == Kernels::libtorch) {
    return cross_entropy(x, torch::constant_pad_nd(matrix, {0, 0, 0, spare}), targets, backend,
                         torch::constant_pad_nd(bias, {0, spare}, -INFINITY));
  }

  Tensor logits = output_logits(x, matrix, backend);
  if (bias.defined()) logits = logits + bias;
  const Tensor log_probabilities = logits.log_softmax(-1, matrix.scalar_type());
  const Tensor surprisals = -log_probabilities.gather(-1, targets.unsqueeze(-1)).squeeze(-1);
  // To train on another loss, change this line. Scores are the surprisals, and so stay comparable.
  const Tensor objective = surprisals.mean();
  return {objective, surprisals.detach()};
}

}  // namespace intibah
