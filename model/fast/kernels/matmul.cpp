#include <algorithm>

#include "model/fast/kernels/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/fast/kernels/matmul.cpp"
#include <hwy/foreach_target.h>

#include "model/fast/kernels/pairs-inl.h"

HWY_BEFORE_NAMESPACE();
namespace intibah::kernels::HWY_NAMESPACE {

// A tile of the result stays in registers: 6 × 4 vectors of 32 registers, or 6 × 2 of 16.
constexpr int kTileVectors = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3 ? 2 : 4;
constexpr int64_t kPanel = kTileVectors * kLanes;

// Except in float32, a and b hold pairs. With kWhole false, the tile is one vector wide and has
// only `columns` of its lanes.
template <Precision kPrecision, int kRows, int kVectors, bool kWhole, bool kAvxVnni>
HWY_INLINE void multiply_tile(int64_t columns, int64_t depth, Input a, Input b, Output c,
                              Write write) {
  constexpr bool kInt16 = kPrecision == Precision::int16;
  const auto slice = [&](int j) HWY_ATTR { return Slice<kWhole>{j * kLanes, columns}; };
  const auto before = [&](int i, int j) HWY_ATTR {
    return write == Write::add ? slice(j).load(c.row(i)) : splat(0);
  };
  std::conditional_t<kInt16, WholeSums, Vector> sums[kRows][kVectors];
#pragma GCC unroll 24
  for (int n = 0; n < kRows * kVectors; ++n) {
    const int i = n / kVectors, j = n % kVectors;
    if constexpr (kInt16) sums[i][j] = WholeSums{};
    if constexpr (!kInt16) sums[i][j] = before(i, j);
  }
#pragma GCC unroll 2
  for (int64_t k = 0; k < depth; ++k, a.data += a.column_step, b.data += b.row_step) {
#pragma GCC unroll 24
    for (int n = 0; n < kRows * kVectors; ++n) {
      const int i = n / kVectors, j = n % kVectors;
      const Vector left = splat(*a.row(i)), right = slice(j).load(b.data);
      if constexpr (kPrecision == Precision::float32) {
        sums[i][j] = hn::MulAdd(left, right, sums[i][j]);
      } else if constexpr (kAvxVnni) {
        add_pairs_with_avx_vnni(left, right, sums[i][j]);
      } else {
        sums[i][j] = multiply_add_pairs(left, right, sums[i][j]);
      }
    }
  }
#pragma GCC unroll 24
  for (int n = 0; n < kRows * kVectors; ++n) {
    const int i = n / kVectors, j = n % kVectors;
    if constexpr (kInt16) {  // Past their last pairs, a and b hold their scales.
      const Vector sum = hn::ConvertTo(Floats(), integers_of(sums[i][j])) * slice(j).load(b.data);
      slice(j).store(hn::MulAdd(sum, splat(*a.row(i)), before(i, j)), c.row(i));
    } else {
      slice(j).store(sums[i][j], c.row(i));
    }
  }
}

template <Precision kPrecision, int kVectors, bool kWhole = true, bool kAvxVnni = false>
HWY_NOINLINE void multiply_panel(MatmulShape shape, Input a, Input b, Output c, Write write) {
  const auto [rows, columns, depth] = shape;
  int64_t i = 0;
  for (; i + 6 <= rows && i + 8 != rows; i += 6) {  // The last 8 go faster as 4 + 4 than 6 + 2.
    multiply_tile<kPrecision, 6, kVectors, kWhole, kAvxVnni>(columns, depth, a.from(i), b,
                                                             c.from(i), write);
  }
  for (; i + 4 <= rows; i += 4) {
    multiply_tile<kPrecision, 4, kVectors, kWhole, kAvxVnni>(columns, depth, a.from(i), b,
                                                             c.from(i), write);
  }
  for (; i < rows; ++i) {
    multiply_tile<kPrecision, 1, kVectors, kWhole, kAvxVnni>(columns, depth, a.from(i), b,
                                                             c.from(i), write);
  }
}

template <Precision kPrecision>
void multiply_panels(MatmulShape shape, Input a, Input b, Output c, Write write) {
  constexpr bool kAvxVnni = kPrecision == Precision::int16 && HWY_TARGET == HWY_AVX2;
  const auto widest = use_avx_vnni ? multiply_panel<kPrecision, kTileVectors, true, kAvxVnni>
                                   : multiply_panel<kPrecision, kTileVectors>;
  for (int64_t j = 0; j < shape.columns;) {
    const int64_t left = std::min(shape.columns - j, kPanel), vectors = left / kLanes;
    const auto panel = vectors == kTileVectors ? widest
                       : vectors == 3          ? multiply_panel<kPrecision, kTileVectors - 1>
                       : vectors == 2          ? multiply_panel<kPrecision, 2>
                       : vectors == 1          ? multiply_panel<kPrecision, 1>
                                               : multiply_panel<kPrecision, 1, false>;
    const int64_t width = vectors > 0 ? vectors * kLanes : left;
    panel({shape.rows, width, shape.depth}, a, b.from(0, j), c.from(0, j), write);
    j += width;
  }
}

void matmul_in_cache(MatmulShape shape, Input a, Input b, Output c, Write write) {
  multiply_panels<Precision::float32>(shape, a, b, c, write);
}

void pack(int64_t rows, int64_t columns, Input from, Output to) {
  if (from.column_step == 1)
    return copy(rows, columns, from.data, from.row_step, to.data, to.row_step);
  transpose(columns, rows, from.data, from.column_step, to.data, to.row_step);
}

// A block of b is copied into panels, each contiguous, and stays in L2 while a passes by.
constexpr int64_t kBlockColumns = 512, kBlockRows = 96, kStrip = 64;

// Except in float32, the shape's depth counts pairs, and each block is rounded as it is copied.
template <Precision kPrecision>
void multiply_blocks(MatmulShape shape, Input a, Input b, Output c, Write write) {
  constexpr bool kPairs = kPrecision != Precision::float32, kInt16 = kPrecision == Precision::int16;
  constexpr int64_t kMostDepth = kInt16 ? kMostPairs : 128, kRoom = kMostDepth + kLanes;
  const int64_t blocks = (shape.depth + kMostDepth - 1) / kMostDepth;
  const int64_t block_depth = kInt16 ? (shape.depth + blocks - 1) / blocks : kMostDepth;
  thread_local Workspace b_space, a_space;
  const Output panels = b_space.matrix(kRoom * kBlockColumns / kPanel, kPanel);
  float* spare = a_space.matrix(kRoom, kBlockRows).data;

  for (int64_t j0 = 0; j0 < shape.columns; j0 += kBlockColumns) {
    const int64_t columns = std::min(kBlockColumns, shape.columns - j0);
    for (int64_t done = 0; done < shape.depth; done += block_depth) {
      const int64_t depth = std::min(block_depth, shape.depth - done), k = kPairs ? 2 * done : done;
      const int64_t height = kInt16 ? depth + 1 : depth;  // With the scales.
      const auto panel = [&](int64_t j) { return panels.from(j / kPanel * height); };
      for (int64_t first = 0; first < columns; first += kStrip) {
        const int64_t width = std::min(kStrip, columns - first);
        Input strip = b.from(k, j0 + first);
        if (kPairs)
          strip = in_pairs<kPrecision>(width, depth, strip.transposed(), spare).transposed();
        for (int64_t j = 0; j < width; j += kPanel)
          pack(height, std::min(kPanel, width - j), strip.from(0, j), panel(first + j));
      }
      for (int64_t i = 0; i < shape.rows; i += kBlockRows) {
        const int64_t rows = std::min(kBlockRows, shape.rows - i);
        Input a_block = a.from(i, k);
        if (kPairs) {
          a_block = in_pairs<kPrecision>(rows, depth, a_block, spare);
        } else if (a.column_step != 1) {  // Long strides would compete for a few cache sets.
          pack(depth, rows, a_block.transposed(), {spare, kBlockRows});
          a_block = Input{spare, kBlockRows}.transposed();
        }
        for (int64_t j = 0; j < columns; j += kPanel) {
          multiply_panels<kPrecision>({rows, std::min(kPanel, columns - j), depth}, a_block,
                                      panel(j), c.from(i, j0 + j), k == 0 ? write : Write::add);
        }
      }
    }
  }
}

void matmul(MatmulShape shape, Input a, Input b, Output c, Write write, Precision precision) {
  const auto [rows, columns, depth] = shape;
  const int64_t pairs = precision == Precision::float32 ? 0 : depth / 2;
  if (pairs > 0) {
    (precision == Precision::int16
         ? multiply_blocks<Precision::int16>
         : multiply_blocks<Precision::bfloat16>)({rows, columns, pairs}, a, b, c, write);
    if (depth % 2 == 0) return;
    // The last term has no partner, and stays float32.
    multiply_blocks<Precision::float32>({rows, columns, 1}, a.from(0, depth - 1), b.from(depth - 1),
                                        c, Write::add);
  } else if (rows == 1 && a.column_step == 1 && b.row_step == 1 && write == Write::assign) {
    // One row times a transposed matrix, as in decoding: each weight is read once, where it lies.
    for (int64_t j = 0; j < columns; ++j) c.data[j] = dot(depth, a.data, b.from(0, j).data);
  } else {
    multiply_blocks<Precision::float32>(shape, a, b, c, write);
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

// Intel's and Arm's bfloat16 instructions have not been timed. In int16, AVX-512 without VNNI and
// NEON do no more multiplications a cycle than in float32.
bool outruns_float32(Precision precision) {
  if (precision == Precision::bfloat16) return HWY_TARGET == HWY_AVX3_ZEN4;
  return precision == Precision::int16 && HWY_ARCH_X86 && HWY_TARGET != HWY_AVX3;
}

}  // namespace intibah::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace intibah::kernels {

#if HWY_ARCH_X86
bool use_avx_vnni = (__builtin_cpu_init(), __builtin_cpu_supports("avxvnni") != 0);
#else
bool use_avx_vnni = false;
#endif

INTIBAH_KERNEL(matmul);
INTIBAH_KERNEL(matmul_in_cache);
INTIBAH_KERNEL(matmul_by_transpose);
INTIBAH_KERNEL(outruns_float32);

}  // namespace intibah::kernels
#endif
