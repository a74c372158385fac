#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "model/config.h"
#include "model/newton_schulz.h"

// Every kernel works on raw floats and on the calling thread. Callers give each thread a fixed
// share of the work, so a result repeats exactly.
namespace intibah::kernels {

// A kernel is called like a function. It is a pointer to the version for this processor.
template <typename Function>
using Kernel = Function* const;

// Floats that are read: element (i, j) is data[i * row_step + j * column_step].
struct Input {
  const float* data;
  int64_t row_step;
  int64_t column_step = 1;  // Only a matmul accepts another value, and then row_step is 1.

  const float* row(int64_t i) const { return data + i * row_step; }
  Input from(int64_t i, int64_t j = 0) const {
    return {row(i) + j * column_step, row_step, column_step};
  }
  Input transposed() const { return {data, column_step, row_step}; }
};

// Floats that are written, in contiguous rows. They overlap no input unless a kernel says so.
struct Output {
  float* data;
  int64_t row_step;

  float* row(int64_t i) const { return data + i * row_step; }
  Output from(int64_t i, int64_t j = 0) const { return {row(i) + j, row_step}; }
  operator Input() const { return {data, row_step}; }
};

// Working memory, aligned to a cache line. As a thread_local it is allocated once, not per call.
class Workspace {
 public:
  // Each call invalidates the matrix that the last one returned.
  Output matrix(int64_t rows, int64_t columns) {
    const size_t size = rows * columns + 16;
    if (floats_.size() < size) floats_ = std::vector<float>(size);
    void* start = floats_.data();
    size_t space = size * sizeof(float);
    return {static_cast<float*>(std::align(64, 1, start, space)), columns};
  }

 private:
  std::vector<float> floats_;
};

struct MatmulShape {
  int64_t rows;
  int64_t columns;
  int64_t depth;  // At least 1.
};

enum class Write : uint8_t { assign, add };

// c[rows, columns] = or += a[rows, depth] · b[depth, columns], in blocks that fit the caches.
extern Kernel<void(MatmulShape shape, Input a, Input b, Output c, Write write, Precision precision)>
    matmul;

// The same in float32, for operands that are in cache already. The rows of b must be contiguous.
extern Kernel<void(MatmulShape shape, Input a, Input b, Output c, Write write)> matmul_in_cache;

// c[size, size] = a[size, depth] · aᵀ, computing only one triangle's blocks.
extern Kernel<void(int64_t size, int64_t depth, Input a, Output c, Precision precision)>
    matmul_by_transpose;

// Whether this processor is faster in that precision. If not, it computes the same results.
extern Kernel<bool(Precision precision)> outruns_float32;

// Whether int16 on AVX2 takes VNNI's instruction, which gives the same sums. It starts as true on a
// processor that has it.
extern bool use_avx_vnni;

// The layers that treat each row by itself, each as one visit to the row.

struct Rows {
  int64_t count;
  int64_t width;
};

extern Kernel<void(Rows rows, Input x, Output out)> copy_rows;

// out = x / √(mean(x²) + ε) ∘ gain. The backward pass adds to dgain, and dx may be dout.
extern Kernel<void(Rows rows, Input x, const float* gain, Output out)> rms_norm;
extern Kernel<void(Rows rows, Input x, const float* gain, Input dout, Output dx, float* dgain)>
    rms_norm_backward;

// Rotates each pair (x[i], x[i + width / 2]) in place. A row of `cos_sin` holds the cosines and
// then the sines. With `direction` -1 it rotates back, which is also the backward pass.
extern Kernel<void(Rows rows, Input cos_sin, float direction, Output x)> rotate;

// out = silu(gate) ∘ up, where a row of gate_up is the gate and then up, each `width` long.
extern Kernel<void(Rows rows, Input gate_up, Output out)> swiglu;
extern Kernel<void(Rows rows, Input gate_up, Input dout, Output dgate_up)> swiglu_backward;

// Writes each row's -log softmax(logits + bias)[target], and replaces the logits by `scale` times
// that loss's gradient. `bias` is one row, or null.
extern Kernel<void(Rows rows, Output logits, const float* bias, const int64_t* targets, float scale,
                   float* losses)>
    cross_entropy;

// For each row of x, [rows, depth], log Σ exp(x matrixᵀ + bias) over all `columns` pieces. The
// logits exist one tile at a time. Unlikely ones may be taken in int16, where that is faster.
extern Kernel<void(MatmulShape shape, Input x, Input matrix, const float* bias, double* sums)>
    log_sum_exp;

// Each row becomes whole numbers within ±127, and the scale that they are multiplied by.
extern Kernel<void(Rows rows, Input matrix, int8_t* rounded, float* scales)> round_to_int8;

// From such rows, a number that is no less than each original row's dot product with x. It reads
// up to 32 bytes past the last row.
extern Kernel<void(Rows rows, const float* x, const int8_t* rounded, const float* scales,
                   float* bounds)>
    bound_logits;

// One head of one sequence. Query i stands at position past + i, and sees the `window` keys that
// end there. Shapes below: T queries, S = past + T keys, D head size.
struct Head {
  int64_t queries;
  int64_t past;
  int64_t size;
  int64_t window;  // S or more for full attention.
  float dropout = 0;
  uint32_t dropout_stream = 0;  // Differs by seed, step, sequence, layer and head.
};

// out = dropout(softmax(mask(q kᵀ / √D))) v, in memory linear in S. Masked tiles are skipped.
//
//   q, out       [T, D]
//   k, v         [S, D]
//   statistics   [T, 2]  each row's top score and 1 / Σ exp, to rebuild the weights from
extern Kernel<void(Head head, Input q, Input k, Input v, Output out, Output statistics)> attend;

// The gradients of attend(), given its results. dq, dk and dv are assigned.
extern Kernel<void(Head head, Input q, Input k, Input v, Input out, Input statistics, Input dout,
                   Output dq, Output dk, Output dv)>
    attend_backward;

// out = scale × the sum of the rows of `matrix` that are listed in `which`.
extern Kernel<void(int64_t width, Input matrix, std::span<const int32_t> which, float scale,
                   float* out)>
    sum_rows;

struct RmsPropStep {
  float beta, epsilon, correction;
  float rate;
};

// Adds the gradient's mean square to `square`, which the caller has multiplied by beta, and moves
// one vector.
extern Kernel<void(int64_t width, RmsPropStep step, const float* gradient, float* square,
                   float* vector)>
    rmsprop_update;

// Advances `momentum`, and writes the orthogonalised Nesterov step. All are [rows, columns].
extern Kernel<void(int64_t rows, int64_t columns, float beta, const float* gradient,
                   float* momentum, float* direction, Precision precision)>
    muon_direction;

}  // namespace intibah::kernels
