// The instructions for bfloat16 and int16 take two terms of a sum at once. So a pair of 16-bit
// numbers travels in the bits of one float, and a matmul of pairs is half as deep. This file rounds
// floats into such pairs, and multiplies them.
#if defined(INTIBAH_PAIRS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef INTIBAH_PAIRS_INL_H
#undef INTIBAH_PAIRS_INL_H
#else
#define INTIBAH_PAIRS_INL_H
#endif

#include <algorithm>
#include <cfloat>

#include "model/fast/kernels/kernels.h"
#include "model/fast/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace intibah::kernels::HWY_NAMESPACE {

using Words = hn::RebindToUnsigned<Floats>;
using Integers = hn::RebindToSigned<Floats>;
using Shorts = hn::Repartition<int16_t, Floats>;

HWY_INLINE hn::Vec<Words> bits_of(Vector x) { return hn::BitCast(Words(), x); }

// The lower half of each word in `lower`, with the upper half of its word in `upper`.
HWY_INLINE Vector joined(hn::Vec<Words> lower, hn::Vec<Words> upper) {
  return hn::BitCast(Floats(),
                     hn::OddEven(hn::BitCast(Shorts(), upper), hn::BitCast(Shorts(), lower)));
}

// For int16, each row of a and each column of b is scaled to this Euclidean length. Rounding n
// terms adds at most √n / 2, so every number fits in 16 bits. And by the Cauchy–Schwarz inequality,
// no sum of products passes 2³⁰, whatever the numbers, so none overflows in 32 bits.
constexpr float kInt16Length = 32700;
constexpr int64_t kMostPairs = 192;
static_assert(2 * kMostPairs <= 4 * (32767 - kInt16Length) * (32767 - kInt16Length));

// The factor that gives that length to a vector with this sum of squares. The margin makes up for
// squares that were too small for a float. If a number is not finite, nor is the factor's inverse,
// and so nor is the result.
HWY_INLINE Vector int16_factor(Vector squares) {
  return splat(kInt16Length) / hn::Sqrt(squares + splat(2 * kMostPairs * FLT_MIN));
}

template <Precision kPrecision>
HWY_INLINE Vector pair_of(Vector lower, Vector upper, Vector factor) {
  if constexpr (kPrecision == Precision::int16) {
    const Vector rounder = splat(0x1.8p23F);  // Adding it leaves the whole number in the low bits.
    return joined(bits_of(hn::MulAdd(lower, factor, rounder)),
                  hn::ShiftLeft<16>(bits_of(hn::MulAdd(upper, factor, rounder))));
  }
  const auto half = hn::Set(Words(), 0x8000);  // To the nearest bfloat16, and a tie away from zero.
  return joined(hn::ShiftRight<16>(bits_of(lower) + half), bits_of(upper) + half);
}

// From [rows, 2 × pairs] to [rows, pairs + 1].
template <Precision kPrecision>
void round_rows(int64_t rows, int64_t pairs, Input from, Output to) {
  for (int64_t i = 0; i < rows; ++i) {
    const float *lower = from.row(i), *upper = lower + pairs;
    Vector first = splat(0), second = first;
    sweep(kPrecision == Precision::int16 ? pairs : 0, [&](auto at) HWY_ATTR {
      first = hn::MulAdd(at.load(lower), at.load(lower), first);
      second = hn::MulAdd(at.load(upper), at.load(upper), second);
    });
    const Vector factor = int16_factor(hn::SumOfLanes(Floats(), first + second));
    sweep(pairs, [&](auto at) HWY_ATTR {
      look_ahead(lower + at.start, from.row_step);
      look_ahead(upper + at.start, from.row_step);
      at.store(pair_of<kPrecision>(at.load(lower), at.load(upper), factor), to.row(i));
    });
    if (kPrecision == Precision::int16) to.row(i)[pairs] = 1 / hn::GetLane(factor);
  }
}

// From [2 × pairs, columns] to [pairs + 1, columns].
template <Precision kPrecision>
void round_columns(int64_t columns, int64_t pairs, Input from, Output to) {
  float* factors = to.row(pairs);
  const auto for_each_pair = [&](bool reads_first, const auto& visit) HWY_ATTR {
    for (int64_t k = 0; k < pairs; ++k) {
      const float *lower = from.row(k), *upper = from.row(k + pairs);
      sweep(columns, [&](auto at) HWY_ATTR {
        if (reads_first) look_ahead(lower + at.start, from.row_step);
        if (reads_first) look_ahead(upper + at.start, from.row_step);
        visit(at, at.load(lower), at.load(upper), to.row(k));
      });
    }
  };
  if constexpr (kPrecision == Precision::int16) {
    std::fill_n(factors, columns, 0.0F);
    for_each_pair(true, [&](auto at, Vector lower, Vector upper, float* /*row*/) HWY_ATTR {
      at.store(hn::MulAdd(lower, lower, upper * upper) + at.load(factors), factors);
    });
    sweep(columns, [&](auto at) HWY_ATTR { at.store(int16_factor(at.load(factors)), factors); });
  }
  for_each_pair(kPrecision != Precision::int16,
                [&](auto at, Vector lower, Vector upper, float* row) HWY_ATTR {
                  at.store(pair_of<kPrecision>(lower, upper, at.load(factors)), row);
                });
  if constexpr (kPrecision == Precision::int16)
    sweep(columns, [&](auto at) HWY_ATTR { at.store(splat(1) / at.load(factors, 1), factors); });
}

// From a, [rows, 2 × pairs], makes [rows, pairs + 1] in `space`, which lies the same way round as
// a. Column k is paired with column k + pairs, so that no number has to change lanes. In int16, the
// last column holds the scale that undoes each row's factor.
template <Precision kPrecision>
Input in_pairs(int64_t rows, int64_t pairs, Input a, float* space) {
  const bool by_rows = a.column_step == 1;
  const Output to{space, by_rows ? pairs + kLanes : rows};
  if (by_rows) round_rows<kPrecision>(rows, pairs, a, to);
  if (!by_rows) round_columns<kPrecision>(rows, pairs, a.transposed(), to);
  return by_rows ? Input(to) : Input(to).transposed();
}

// sum + the dot product of each pair in a with its pair in b.
HWY_INLINE Vector multiply_add_pairs(Vector a, Vector b, Vector sum) {
#if HWY_NATIVE_DOT_BF16
  const hn::Repartition<hwy::bfloat16_t, Floats> halves;
  Vector unused = sum;  // Only Highway's emulation writes to it.
  return hn::ReorderWidenMulAccumulate(Floats(), hn::BitCast(halves, a), hn::BitCast(halves, b),
                                       sum, unused);
#else
  const auto lower_of = [](Vector x) HWY_ATTR {
    return hn::BitCast(Floats(), hn::ShiftLeft<16>(bits_of(x)));
  };
  const auto upper_of = [](Vector x) HWY_ATTR {
    return hn::And(x, hn::BitCast(Floats(), hn::Set(Words(), 0xFFFF0000)));
  };
  return hn::MulAdd(lower_of(a), lower_of(b), hn::MulAdd(upper_of(a), upper_of(b), sum));
#endif
}

// Whole sums, in the compiler's own vector type. In Highway's, whose lanes GCC takes for 64 bits
// wide, it would keep two copies of each sum and run out of registers.
using WholeSums = int32_t __attribute__((vector_size(4 * kLanes)));

HWY_INLINE hn::Vec<Integers> integers_of(WholeSums sums) {
  hn::Vec<Integers> integers;
  hwy::CopySameSize(&sums, &integers.raw);
  return integers;
}

HWY_INLINE WholeSums multiply_add_pairs(Vector a, Vector b, WholeSums sums) {
  const auto left = hn::BitCast(Shorts(), a), right = hn::BitCast(Shorts(), b);
  auto sum = integers_of(sums);
#if HWY_ARCH_X86  // With VNNI this is one instruction. On Arm it would reorder the lanes.
  auto unused = sum;
  sum = hn::ReorderWidenMulAccumulate(Integers(), left, right, sum, unused);
#else
  sum += hn::WidenMulPairwiseAdd(Integers(), left, right);
#endif
  hwy::CopySameSize(&sum.raw, &sums);
  return sums;
}

// Intel's laptops have VNNI without AVX-512, and Highway has no target for that.
HWY_INLINE void add_pairs_with_avx_vnni([[maybe_unused]] Vector a, [[maybe_unused]] Vector b,
                                        [[maybe_unused]] WholeSums& sums) {
#if HWY_TARGET == HWY_AVX2
  asm("%{vex%} vpdpwssd %2, %1, %0" : "+x"(sums) : "x"(a.raw), "x"(b.raw));
#endif
}

}  // namespace intibah::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
