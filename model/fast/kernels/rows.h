#pragma once

#include "model/fast/kernels/matrix.h"

// The layers that treat each row by itself, each as one visit to the row.
namespace intibah::kernels {

inline constexpr float kNormEpsilon = 1e-6F;

struct Rows {
  int64_t count;
  int64_t width;
};

void copy_rows(Rows rows, Input x, Output out);

// out = x / √(mean(x²) + ε) ∘ gain. The backward pass adds to dgain, and dx may be dout.
void rms_norm(Rows rows, Input x, const float* gain, Output out);
void rms_norm_backward(Rows rows, Input x, const float* gain, Input dout, Output dx, float* dgain);

// Rotates each pair (x[i], x[i + width / 2]) in place. A row of `cos_sin` holds the cosines and
// then the sines. With `direction` -1 it rotates back, which is also the backward pass.
void rotate(Rows rows, Input cos_sin, float direction, Output x);

// out = silu(gate) ∘ up, where a row of gate_up is the gate and then up, each `width` long.
void swiglu(Rows rows, Input gate_up, Output out);
void swiglu_backward(Rows rows, Input gate_up, Input dout, Output dgate_up);

// Writes each row's -log softmax(logits + bias)[target], and replaces the logits by `scale` times
// that loss's gradient. `bias` is one row, or null.
void cross_entropy(Rows rows, Output logits, const float* bias, const int64_t* targets, float scale,
                   float* losses);

}  // namespace intibah::kernels
