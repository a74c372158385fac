// Vector helpers for the kernels. Highway includes this file once for each instruction set, which
// is why its guard toggles.
#if defined(INTIBAH_SIMD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef INTIBAH_SIMD_INL_H
#undef INTIBAH_SIMD_INL_H
#else
#define INTIBAH_SIMD_INL_H
#endif

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <cstdint>
#include <numbers>

// Defines a kernel of kernels.h, which Highway dispatches to the best instruction set at run time.
// NOLINTBEGIN(bugprone-macro-parentheses): `name` is being declared.
#define INTIBAH_KERNEL(name)                              \
  HWY_EXPORT(name);                                       \
  constexpr decltype(name) name = [](auto... arguments) { \
    return HWY_DYNAMIC_DISPATCH(name)(arguments...);      \
  }
// NOLINTEND(bugprone-macro-parentheses)

HWY_BEFORE_NAMESPACE();
namespace intibah::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;
constexpr int64_t kLanes = hn::MaxLanes(Floats());

HWY_INLINE Vector splat(float value) { return hn::Set(Floats(), value); }
HWY_INLINE Vector load(const float* from) { return hn::LoadU(Floats(), from); }
HWY_INLINE void store(Vector value, float* to) { hn::StoreU(value, Floats(), to); }
HWY_INLINE float sum_of(Vector value) { return hn::ReduceSum(Floats(), value); }

// A vector's worth of an array, or what is left at its end, padded on loading.
template <bool kWhole>
struct Slice {
  int64_t start;
  int64_t count;

  HWY_INLINE Vector load(const float* array, float padding = 0) const {
    if constexpr (kWhole) return hn::LoadU(Floats(), array + start);
    return hn::LoadNOr(splat(padding), Floats(), array + start, count);
  }
  HWY_INLINE void store(Vector value, float* array) const {
    if constexpr (kWhole) return hn::StoreU(value, Floats(), array + start);
    hn::StoreN(value, Floats(), array + start, count);
  }
};

// Calls `visit` with each Slice of an array of `length` floats.
template <typename Visit>
HWY_INLINE void sweep(int64_t length, const Visit& visit) {
  int64_t start = 0;
  for (; start + kLanes <= length; start += kLanes) visit(Slice<true>{start, kLanes});
  if (start < length) visit(Slice<false>{start, length - start});
}

HWY_INLINE float dot(int64_t length, const float* a, const float* b) {
  Vector sum = splat(0);
  sweep(length, [&](auto at) HWY_ATTR { sum = hn::MulAdd(at.load(a), at.load(b), sum); });
  return sum_of(sum);
}

// e^(x · scale), to about 2e-7. It is exactly 0 below e^-88, so a masked score gets no weight.
HWY_INLINE Vector exponential(Vector x, float scale = 1) {
  constexpr float kLn2 = std::numbers::ln2_v<float>;
  const Vector power = hn::Min(splat(127), hn::Max(splat(-127), x * splat(scale / kLn2)));
  // Adding 1.5 · 2^23 rounds to a whole number and leaves it, with the bias, in the low bits.
  const Vector rounder = splat(0x1.8p23F + 127);
  const Vector rounded = power + rounder;
  const Vector fraction = power - (rounded - rounder);
  const auto bits = hn::BitCast(hn::RebindToSigned<Floats>(), rounded);
  const Vector two_to_whole = hn::BitCast(Floats(), hn::ShiftLeft<23>(bits));

  constexpr float k2 = kLn2 * kLn2 / 2, k3 = k2 * kLn2 / 3, k4 = k3 * kLn2 / 4, k5 = k4 * kLn2 / 5;
  Vector series = splat(k5 * kLn2 / 6);  // Taylor's, for 2^fraction
  for (const float term : {k5, k4, k3, k2, kLn2, 1.0F}) {
    series = hn::MulAdd(series, fraction, splat(term));
  }
  return series * two_to_whole;
}

// Asks for the same place in a later row: the processor does not foresee such long strides.
// That row need not exist, because a prefetch never faults.
HWY_INLINE void look_ahead(const float* at, int64_t row_step) { hwy::Prefetch(at + 12 * row_step); }

HWY_INLINE void copy(int64_t rows, int64_t columns, const float* from, int64_t from_step, float* to,
                     int64_t to_step) {
  for (int64_t row = 0; row < rows; ++row, from += from_step, to += to_step) {
    sweep(columns, [&](auto at) HWY_ATTR {
      look_ahead(from + at.start, from_step);
      at.store(at.load(from), to);
    });
  }
}

// to[column][row] = from[row][column], in 4 × 4 blocks.
inline void transpose(int64_t rows, int64_t columns, const float* from, int64_t from_step,
                      float* to, int64_t to_step) {
  const hn::FixedTag<float, 4> four;
  const int64_t block_rows = rows / 4 * 4, block_columns = columns / 4 * 4;
  for (int64_t row = 0; row < block_rows; row += 4) {
    for (int64_t column = 0; column < block_columns; column += 4) {
      const float* in = from + row * from_step + column;
      look_ahead(in + column / 4 % 4 * from_step, from_step);  // The four rows take turns.
      const auto a = hn::LoadU(four, in), b = hn::LoadU(four, in + from_step);
      const auto c = hn::LoadU(four, in + 2 * from_step), d = hn::LoadU(four, in + 3 * from_step);
      const auto ac0 = hn::InterleaveLower(four, a, c), ac1 = hn::InterleaveUpper(four, a, c);
      const auto bd0 = hn::InterleaveLower(four, b, d), bd1 = hn::InterleaveUpper(four, b, d);
      float* out = to + column * to_step + row;
      hn::StoreU(hn::InterleaveLower(four, ac0, bd0), four, out);
      hn::StoreU(hn::InterleaveUpper(four, ac0, bd0), four, out + to_step);
      hn::StoreU(hn::InterleaveLower(four, ac1, bd1), four, out + 2 * to_step);
      hn::StoreU(hn::InterleaveUpper(four, ac1, bd1), four, out + 3 * to_step);
    }
  }
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = row < block_rows ? block_columns : 0; column < columns; ++column) {
      to[column * to_step + row] = from[row * from_step + column];
    }
  }
}

}  // namespace intibah::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
