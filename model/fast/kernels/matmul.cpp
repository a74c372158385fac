#include <algorithm>

#include "model/fast/kernels/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/fast/kernels/matmul.cpp"
#include <hwy/foreach_target.h>

#include "model/fast/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace intibah::kernels::HWY_NAMESPACE {

// The bfloat16 instructions take two terms of a sum at once. So a pair of bfloat16 numbers travels
// in the bits of one float, and a matmul of pairs is half as deep.
using Words = hn::RebindToUnsigned<Floats>;

HWY_INLINE hn::Vec<Words> bits_of(Vector x) { return hn::BitCast(Words(), x); }
HWY_INLINE Vector upper_of(Vector x) {
  return hn::And(x, hn::BitCast(Floats(), hn::Set(Words(), 0xFFFF0000)));
}
HWY_INLINE Vector lower_of(Vector x) {
  return hn::BitCast(Floats(), hn::ShiftLeft<16>(bits_of(x)));
}

// Rounds both to the nearest bfloat16, and a tie away from zero.
HWY_INLINE Vector pair_of(Vector lower, Vector upper) {
  const auto half = hn::Set(Words(), 0x8000);
  return hn::Or(hn::BitCast(Floats(), hn::ShiftRight<16>(bits_of(lower) + half)),
                upper_of(hn::BitCast(Floats(), bits_of(upper) + half)));
}

// sum + the dot product of each pair in a with its pair in b.
HWY_INLINE Vector multiply_add_pairs(Vector a, Vector b, Vector sum) {
#if HWY_NATIVE_DOT_BF16
  const hn::Repartition<hwy::bfloat16_t, Floats> halves;
  Vector unused = sum;  // Only Highway's emulation writes to it.
  return hn::ReorderWidenMulAccumulate(Floats(), hn::BitCast(halves, a), hn::BitCast(halves, b),
                                       sum, unused);
#else
  return hn::MulAdd(lower_of(a), lower_of(b), hn::MulAdd(upper_of(a), upper_of(b), sum));
#endif
}

// From a, [rows, 2 × pairs], makes [rows, pairs] in `space`, which lies the same way round as a.
// Column k is paired with column k + pairs, so that no number has to change lanes.
inline Input in_pairs(int64_t rows, int64_t pairs, Input a, float* space) {
  const bool by_rows = a.column_step == 1;
  const int64_t lines = by_rows ? rows : pairs, length = by_rows ? pairs : rows;
  const int64_t step = by_rows ? a.row_step : a.column_step;
  const float *lower = a.data, *upper = a.from(0, pairs).data;
  for (float* to = space; to < space + lines * length; to += length, lower += step, upper += step) {
    sweep(length, [&](auto at) HWY_ATTR {
      look_ahead(lower + at.start, step);
      look_ahead(upper + at.start, step);
      at.store(pair_of(at.load(lower), at.load(upper)), to);
    });
  }
  return by_rows ? Input{space, length} : Input{space, length}.transposed();
}

// A tile of the result stays in registers: 6 × 4 vectors of 32 registers, or 6 × 2 of 16.
constexpr int kTileVectors = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3 ? 2 : 4;
constexpr int64_t kPanel = kTileVectors * kLanes;

// With kPairs, a and b hold pairs of bfloat16. With kWhole false, the tile is one vector wide and
// has only `columns` of its lanes.
template <bool kPairs, int kRows, int kVectors, bool kWhole>
HWY_INLINE void multiply_tile(int64_t columns, int64_t depth, Input a, Input b, Output c,
                              Write write) {
  const auto slice = [&](int j) HWY_ATTR { return Slice<kWhole>{j * kLanes, columns}; };
  Vector sums[kRows][kVectors];
#pragma GCC unroll 24
  for (int n = 0; n < kRows * kVectors; ++n) {
    const int i = n / kVectors, j = n % kVectors;
    sums[i][j] = write == Write::add ? slice(j).load(c.row(i)) : splat(0);
  }
  for (int64_t k = 0; k < depth; ++k, a.data += a.column_step, b.data += b.row_step) {
#pragma GCC unroll 24
    for (int n = 0; n < kRows * kVectors; ++n) {
      const int i = n / kVectors, j = n % kVectors;
      const Vector left = splat(*a.row(i)), right = slice(j).load(b.data);
      sums[i][j] = kPairs ? multiply_add_pairs(left, right, sums[i][j])
                          : hn::MulAdd(left, right, sums[i][j]);
    }
  }
#pragma GCC unroll 24
  for (int n = 0; n < kRows * kVectors; ++n) {
    slice(n % kVectors).store(sums[n / kVectors][n % kVectors], c.row(n / kVectors));
  }
}

template <bool kPairs, int kVectors, bool kWhole = true>
HWY_NOINLINE void multiply_panel(MatmulShape shape, Input a, Input b, Output c, Write write) {
  const auto [rows, columns, depth] = shape;
  int64_t i = 0;
  for (; i + 6 <= rows && i + 8 != rows; i += 6) {  // The last 8 go faster as 4 + 4 than 6 + 2.
    multiply_tile<kPairs, 6, kVectors, kWhole>(columns, depth, a.from(i), b, c.from(i), write);
  }
  for (; i + 4 <= rows; i += 4) {
    multiply_tile<kPairs, 4, kVectors, kWhole>(columns, depth, a.from(i), b, c.from(i), write);
  }
  for (; i < rows; ++i) {
    multiply_tile<kPairs, 1, kVectors, kWhole>(columns, depth, a.from(i), b, c.from(i), write);
  }
}

template <bool kPairs>
void multiply_panels(MatmulShape shape, Input a, Input b, Output c, Write write) {
  for (int64_t j = 0; j < shape.columns;) {
    const int64_t left = std::min(shape.columns - j, kPanel), vectors = left / kLanes;
    const auto panel = vectors == kTileVectors ? multiply_panel<kPairs, kTileVectors>
                       : vectors == 3          ? multiply_panel<kPairs, kTileVectors - 1>
                       : vectors == 2          ? multiply_panel<kPairs, 2>
                       : vectors == 1          ? multiply_panel<kPairs, 1>
                                               : multiply_panel<kPairs, 1, false>;
    const int64_t width = vectors > 0 ? vectors * kLanes : left;
    panel({shape.rows, width, shape.depth}, a, b.from(0, j), c.from(0, j), write);
    j += width;
  }
}

void matmul_in_cache(MatmulShape shape, Input a, Input b, Output c, Write write) {
  multiply_panels<false>(shape, a, b, c, write);
}

// One row times a transposed matrix, as in decoding: each weight is read once, where it lies.
void multiply_row(MatmulShape shape, const float* a, Input b_rows, float* c) {
  for (int64_t j = 0; j < shape.columns; ++j) {
    Vector sum = splat(0);
    const float* b = b_rows.row(j);
    sweep(shape.depth, [&](auto at) HWY_ATTR { sum = hn::MulAdd(at.load(a), at.load(b), sum); });
    c[j] = sum_of(sum);
  }
}

void pack(int64_t rows, int64_t columns, Input from, Output to) {
  if (from.column_step == 1)
    return copy(rows, columns, from.data, from.row_step, to.data, to.row_step);
  transpose(columns, rows, from.data, from.column_step, to.data, to.row_step);
}

// A block of b is copied into panels, each contiguous, and stays in L2 while a passes by.
constexpr int64_t kBlockDepth = 128, kBlockColumns = 512, kBlockRows = 96;

// With kPairs, the shape's depth counts pairs, and each block is rounded as it is copied.
template <bool kPairs>
void multiply_blocks(MatmulShape shape, Input a, Input b, Output c, Write write) {
  thread_local Workspace b_space, a_space;
  const Output panels = b_space.matrix(kBlockDepth * kBlockColumns / kPanel, kPanel);
  float* spare = a_space.matrix(kBlockDepth, std::max(kBlockRows, kPanel)).data;

  for (int64_t j0 = 0; j0 < shape.columns; j0 += kBlockColumns) {
    const int64_t columns = std::min(kBlockColumns, shape.columns - j0);
    for (int64_t done = 0; done < shape.depth; done += kBlockDepth) {
      const int64_t depth = std::min(kBlockDepth, shape.depth - done), k = kPairs ? 2 * done : done;
      const auto panel = [&](int64_t j) { return panels.from(j / kPanel * depth); };
      for (int64_t j = 0; j < columns; j += kPanel) {
        const int64_t width = std::min(kPanel, columns - j);
        Input b_block = b.from(k, j0 + j);
        if (kPairs) b_block = in_pairs(width, depth, b_block.transposed(), spare).transposed();
        pack(depth, width, b_block, panel(j));
      }
      for (int64_t i = 0; i < shape.rows; i += kBlockRows) {
        const int64_t rows = std::min(kBlockRows, shape.rows - i);
        Input a_block = a.from(i, k);
        if (kPairs) {
          a_block = in_pairs(rows, depth, a_block, spare);
        } else if (a.column_step != 1) {  // Long strides would compete for a few cache sets.
          pack(depth, rows, a_block.transposed(), {spare, kBlockRows});
          a_block = Input{spare, kBlockRows}.transposed();
        }
        for (int64_t j = 0; j < columns; j += kPanel) {
          multiply_panels<kPairs>({rows, std::min(kPanel, columns - j), depth}, a_block, panel(j),
                                  c.from(i, j0 + j), k == 0 ? write : Write::add);
        }
      }
    }
  }
}

void matmul(MatmulShape shape, Input a, Input b, Output c, Write write, Precision precision) {
  const auto [rows, columns, depth] = shape;
  const int64_t pairs = precision == Precision::bfloat16 ? depth / 2 : 0;
  if (pairs > 0) {
    multiply_blocks<true>({rows, columns, pairs}, a, b, c, write);
    if (depth % 2 == 0) return;
    // The last term has no partner, and stays float32.
    multiply_blocks<false>({rows, columns, 1}, a.from(0, depth - 1), b.from(depth - 1), c,
                           Write::add);
  } else if (rows == 1 && a.column_step == 1 && b.row_step == 1 && write == Write::assign) {
    multiply_row(shape, a.data, b.transposed(), c.data);
  } else {
    multiply_blocks<false>(shape, a, b, c, write);
  }
}

void matmul_by_transpose(int64_t size, int64_t depth, Input a, Output c, Precision precision) {
  constexpr int64_t kBlock = 64;
  for (int64_t j = 0; j < size; j += kBlock) {
    const int64_t width = std::min(kBlock, size - j);
    matmul({j + width, width, depth}, a, a.from(j).transposed(), c.from(0, j), Write::assign,
           precision);
    transpose(j, width, c.row(0) + j, c.row_step, c.row(j), c.row_step);
  }
}

// Zen 4 and later. Intel's and Arm's bfloat16 instructions have not been timed.
bool bfloat16_is_faster() { return HWY_TARGET == HWY_AVX3_ZEN4; }

}  // namespace intibah::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace intibah::kernels {

INTIBAH_KERNEL(matmul);
INTIBAH_KERNEL(matmul_in_cache);
INTIBAH_KERNEL(matmul_by_transpose);
INTIBAH_KERNEL(bfloat16_is_faster);

}  // namespace intibah::kernels
#endif
