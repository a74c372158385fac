#pragma once

#include "model/config.h"
#include "model/tensor.h"

// Attention ignores the tokens' order. The causal mask hides later tokens, and position encodings
// supply the order.
namespace intibah {

// [T, S], true where a query may see a key. The queries are the last T of the S positions, and each
// sees `window` keys, itself included.
inline Tensor causal_mask(const Tensor& q, const Tensor& k, int64_t window = INT32_MAX) {
  const int64_t queries = q.size(-2), keys = k.size(-2), past = keys - queries;
  const Tensor all = torch::ones({queries, keys}, q.options().dtype(torch::kBool));
  return all.tril(past).triu(past - window + 1);
}

// [length, pairs]: position p rotates pair i of a vector of `size` by p · 10000^(-2i / size).
inline Tensor position_angles(int64_t length, int64_t size) {
  const Tensor frequencies =
      torch::pow(kRotaryBase, -torch::arange(0, size, 2, torch::kDouble) / size);
  return torch::arange(length, torch::kDouble).outer(frequencies);
}

// [length, width], to add to the embeddings: sin, cos, sin, cos... (Vaswani et al., 2017).
inline Tensor sinusoidal_positions(int64_t length, int64_t width) {
  const Tensor angles = position_angles(length, width);
  return torch::stack({angles.sin(), angles.cos()}, 2)
      .flatten(1)
      .narrow(1, 0, width)
      .to(torch::kFloat);
}

// [length, D], for apply_rotary(): each row holds its cosines and then its sines.
inline Tensor rotary_cos_sin(int64_t length, int64_t head_size) {
  const Tensor angles = position_angles(length, head_size);
  return torch::cat({angles.cos(), angles.sin()}, 1).to(torch::kFloat);
}

// Rotates each pair (x[i], x[i + D/2]) of x, [..., T, D]. The dot product of a rotated query and a
// rotated key then depends on their distance, not on where they stand (RoPE; Su et al., 2021).
// A model without rotary positions passes an undefined `cos_sin`, which leaves x as it is.
inline Tensor apply_rotary(const Tensor& x, const Tensor& cos_sin) {
  if (!cos_sin.defined()) return x;
  const Tensors halves = x.chunk(2, -1), waves = cos_sin.chunk(2, -1);
  const Tensor &cos = waves[0], &sin = waves[1];
  return torch::cat({halves[0] * cos - halves[1] * sin, halves[0] * sin + halves[1] * cos}, -1);
}

}  // namespace intibah
