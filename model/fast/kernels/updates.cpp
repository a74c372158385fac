
#include <algorithm>
#include <cmath>

#include "model/fast/kernels/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/fast/kernels/updates.cpp"
#include <hwy/foreach_target.h>

#include "model/fast/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace intibah::kernels::HWY_NAMESPACE {

HWY_INLINE Vector blend(Vector old, Vector fresh, float beta) {
  return hn::MulAdd(old - fresh, splat(beta), fresh);
}

void sum_rows(int64_t width, Input matrix, std::span<const int32_t> which, float scale,
              float* out) {
  std::fill_n(out, width, 0.0F);
  for (size_t n = 0; n < which.size(); ++n) {
    // The rows lie scattered in memory, so a later one is prefetched.
    const float *row = matrix.row(which[n]),
                *later = matrix.row(which[std::min(n + 6, which.size() - 1)]);
    sweep(width, [&](auto at) HWY_ATTR {
      hwy::Prefetch(later + at.start);
      at.store(at.load(out) + at.load(row), out);
    });
  }
  sweep(width, [&](auto at) HWY_ATTR { at.store(at.load(out) * splat(scale), out); });
}

void rmsprop_update(int64_t width, RmsPropStep step, const float* gradient, float* square,
                    float* vector) {
  *square += (1 - step.beta) * dot(width, gradient, gradient) / width;
  const Vector size = splat(step.rate / (std::sqrt(*square / step.correction) + step.epsilon));
  sweep(width, [&](auto at) HWY_ATTR {
    at.store(hn::NegMulAdd(at.load(gradient), size, at.load(vector)), vector);
  });
}

void muon_direction(int64_t rows, int64_t columns, float beta, const float* gradient,
                    float* momentum, float* direction, Precision precision) {
  const int64_t count = rows * columns, side = std::min(rows, columns);
  thread_local Workspace x_space, gram_space;
  // Two buffers take turns, starting so that the last step lands in `direction`.
  static_assert(kNewtonSchulzSteps % 2 == 1);
  Output x = x_space.matrix(rows, columns), next{direction, columns};
  const Output gram = gram_space.matrix(2 * side, side), factor = gram.from(side);

  Vector squares = splat(0);
  sweep(count, [&](auto at) HWY_ATTR {
    const Vector g = at.load(gradient);
    const Vector m = blend(at.load(momentum), g, beta), ahead = blend(m, g, beta);
    squares = hn::MulAdd(ahead, ahead, squares);
    at.store(m, momentum);
    at.store(ahead, x.data);
  });
  const Vector scale = splat(1 / (std::sqrt(sum_of(squares)) + 1e-7F));
  sweep(count, [&](auto at) HWY_ATTR { at.store(at.load(x.data) * scale, x.data); });

  for (int step = 0; step < kNewtonSchulzSteps; ++step, std::swap(x, next)) {
    // With G the smaller of x xᵀ and xᵀ x, the factor is a + b G + c G².
    const bool wide = rows <= columns;
    matmul_by_transpose(side, count / side, wide ? Input(x) : Input(x).transposed(), gram,
                        precision);
    matmul_by_transpose(side, side, gram, factor, precision);
    sweep(side * side, [&](auto at) HWY_ATTR {
      const Vector linear = at.load(gram.data) * splat(kNewtonSchulz[1]);
      at.store(hn::MulAdd(at.load(factor.data), splat(kNewtonSchulz[2]), linear), factor.data);
    });
    for (int64_t i = 0; i < side; ++i) factor.row(i)[i] += kNewtonSchulz[0];
    matmul({rows, columns, side}, wide ? factor : x, wide ? x : factor, next, Write::assign,
           precision);
  }
}

}  // namespace intibah::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace intibah::kernels {

INTIBAH_KERNEL(sum_rows);
INTIBAH_KERNEL(rmsprop_update);
INTIBAH_KERNEL(muon_direction);

}  // namespace intibah::kernels
#endif
