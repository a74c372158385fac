#pragma once

#include "model/fast/kernels/matrix.h"

namespace intibah::kernels {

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
void attend(Head head, Input q, Input k, Input v, Output out, Output statistics);

// The gradients of attend(), given its results. dq, dk and dv are assigned.
void attend_backward(Head head, Input q, Input k, Input v, Input out, Input statistics, Input dout,
                     Output dq, Output dk, Output dv);

// What attend() multiplies each weight by: 0 or 1 / (1 - dropout). factors is [T, S].
void dropout_factors(Head head, Output factors);

}  // namespace intibah::kernels
