#include "bench/peak.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bench/peak.cpp"
#include <hwy/foreach_target.h>

#include "model/fast/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace intibah::kernels::HWY_NAMESPACE {

double multiply_add(int64_t rounds) {
  constexpr int kChains = 12;  // Enough to hide the instruction's latency.
  volatile float unknown = 0.5F;
  const Vector half = splat(unknown);
  Vector sums[kChains];
  for (Vector& sum : sums) sum = splat(unknown);
  for (int64_t round = 0; round < rounds; ++round) {
#pragma GCC unroll 12
    for (Vector& sum : sums) sum = hn::MulAdd(sum, half, half);
  }
  for (const Vector& sum : sums) unknown = sum_of(sum);
  return 2.0 * kChains * kLanes * rounds;
}

}  // namespace intibah::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace intibah::kernels {

HWY_EXPORT(multiply_add);
double dispatch(int64_t rounds) { return HWY_DYNAMIC_DISPATCH(multiply_add)(rounds); }

}  // namespace intibah::kernels

double intibah::multiply_add(int64_t rounds) { return kernels::dispatch(rounds); }
#endif
