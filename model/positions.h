#pragma once

#include "model/config.h"
#include "model/tensor.h"

// Attention alone cannot tell where a token stands. These give it that, from waves of many lengths.
namespace intibah {

// [length, pairs]: position p turns pair i of a vector of `size` by p · 10000^(-2i / size).
inline Tensor position_angles(int64_t length, int64_t size) {
  const Tensor speeds = torch::pow(kRotaryBase, -torch::arange(0, size, 2, torch::kDouble) / size);
  return torch::arange(length, torch::kDouble).outer(speeds);
}

// [length, width], to add to the embeddings: sin, cos, sin, cos... (Vaswani et al., 2017).
inline Tensor sinusoidal_positions(int64_t length, int64_t width) {
  const Tensor angles = position_angles(length, width);
  return torch::stack({angles.sin(), angles.cos()}, 2)
      .flatten(1)
      .narrow(1, 0, width)
      .to(torch::kFloat);
}

// [length, D], for rotate(): each row holds its cosines and then its sines.
inline Tensor rotary_turns(int64_t length, int64_t head_size) {
  const Tensor angles = position_angles(length, head_size);
  return torch::cat({angles.cos(), angles.sin()}, 1).to(torch::kFloat);
}

// Turns each pair (x[i], x[i + D/2]) of x, [..., T, D]. The product of a turned query and a turned
// key then depends on their distance, not on where they stand (Su et al., 2021).
inline Tensor rotate(const Tensor& x, const Tensor& turns) {
  const Tensors halves = x.chunk(2, -1), waves = turns.chunk(2, -1);
  const Tensor &cos = waves[0], &sin = waves[1];
  return torch::cat({halves[0] * cos - halves[1] * sin, halves[0] * sin + halves[1] * cos}, -1);
}

}  // namespace intibah
