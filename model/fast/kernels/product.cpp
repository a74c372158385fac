#include "model/fast/kernels/product.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/fast/kernels/product.cpp"
#include <hwy/foreach_target.h>

#include "model/fast/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace intibah::kernels::HWY_NAMESPACE {

// A tile of the result stays in registers: 6 × 4 vectors of 32 registers, or 6 × 2 of 16.
constexpr int kTileVectors = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3 ? 2 : 4;
constexpr int64_t kPanel = kTileVectors * kLanes;

// With kWhole false, the tile is one vector wide and has only `columns` of its lanes.
template <int kRows, int kVectors, bool kWhole>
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
      sums[i][j] = hn::MulAdd(splat(*a.row(i)), slice(j).load(b.data), sums[i][j]);
    }
  }
#pragma GCC unroll 24
  for (int n = 0; n < kRows * kVectors; ++n) {
    slice(n % kVectors).store(sums[n / kVectors][n % kVectors], c.row(n / kVectors));
  }
}

template <int kVectors, bool kWhole = true>
HWY_NOINLINE void multiply_panel(ProductShape shape, Input a, Input b, Output c, Write write) {
  const auto [rows, columns, depth] = shape;
  int64_t i = 0;
  for (; i + 6 <= rows && i + 8 != rows; i += 6) {  // The last 8 go faster as 4 + 4 than 6 + 2.
    multiply_tile<6, kVectors, kWhole>(columns, depth, a.from(i), b, c.from(i), write);
  }
  for (; i + 4 <= rows; i += 4) {
    multiply_tile<4, kVectors, kWhole>(columns, depth, a.from(i), b, c.from(i), write);
  }
  for (; i < rows; ++i) {
    multiply_tile<1, kVectors, kWhole>(columns, depth, a.from(i), b, c.from(i), write);
  }
}

void multiply_in_cache(ProductShape shape, Input a, Input b, Output c, Write write) {
  for (int64_t j = 0; j < shape.columns;) {
    const int64_t left = std::min(shape.columns - j, kPanel), vectors = left / kLanes;
    const auto panel = vectors == kTileVectors ? multiply_panel<kTileVectors>
                       : vectors == 3          ? multiply_panel<kTileVectors - 1>
                       : vectors == 2          ? multiply_panel<2>
                       : vectors == 1          ? multiply_panel<1>
                                               : multiply_panel<1, false>;
    const int64_t width = vectors > 0 ? vectors * kLanes : left;
    panel({shape.rows, width, shape.depth}, a, b.from(0, j), c.from(0, j), write);
    j += width;
  }
}

// One row times a transposed matrix, as in decoding: each weight is read once, where it lies.
void multiply_row(ProductShape shape, const float* a, Input b_rows, float* c) {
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
constexpr int64_t kBlockDepth = 128, kBlockColumns = 512, kBlockRows = 48;

void multiply(ProductShape shape, Input a, Input b, Output c, Write write) {
  if (shape.rows == 1 && a.column_step == 1 && b.row_step == 1 && write == Write::assign) {
    return multiply_row(shape, a.data, b.transposed(), c.data);
  }
  thread_local Workspace b_space, a_space;
  const Output panels = b_space.matrix(kBlockDepth * kBlockColumns / kPanel, kPanel);
  const Output a_columns = a_space.matrix(kBlockDepth, kBlockRows);

  for (int64_t j0 = 0; j0 < shape.columns; j0 += kBlockColumns) {
    const int64_t columns = std::min(kBlockColumns, shape.columns - j0);
    for (int64_t k = 0; k < shape.depth; k += kBlockDepth) {
      const int64_t depth = std::min(kBlockDepth, shape.depth - k);
      const auto panel = [&](int64_t j) { return panels.from(j / kPanel * depth); };
      for (int64_t j = 0; j < columns; j += kPanel) {
        pack(depth, std::min(kPanel, columns - j), b.from(k, j0 + j), panel(j));
      }
      for (int64_t i = 0; i < shape.rows; i += kBlockRows) {
        const int64_t rows = std::min(kBlockRows, shape.rows - i);
        Input a_block = a.from(i, k);
        if (a.column_step != 1) {  // Long strides would compete for a few cache sets.
          pack(depth, rows, a_block.transposed(), a_columns);
          a_block = Input(a_columns).transposed();
        }
        for (int64_t j = 0; j < columns; j += kPanel) {
          HWY_NAMESPACE::multiply_in_cache({rows, std::min(kPanel, columns - j), depth}, a_block,
                                           panel(j), c.from(i, j0 + j),
                                           k == 0 ? write : Write::add);
        }
      }
    }
  }
}

void multiply_by_transpose(int64_t size, int64_t depth, Input a, Output c) {
  constexpr int64_t kBlock = 64;
  for (int64_t j = 0; j < size; j += kBlock) {
    const int64_t width = std::min(kBlock, size - j);
    HWY_NAMESPACE::multiply({j + width, width, depth}, a, a.from(j).transposed(), c.from(0, j),
                            Write::assign);
    transpose(j, width, c.row(0) + j, c.row_step, c.row(j), c.row_step);
  }
}

}  // namespace intibah::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace intibah::kernels {

HWY_EXPORT(multiply);
HWY_EXPORT(multiply_in_cache);
HWY_EXPORT(multiply_by_transpose);

void multiply(ProductShape shape, Input a, Input b, Output c, Write write) {
  HWY_DYNAMIC_DISPATCH(multiply)(shape, a, b, c, write);
}

void multiply_in_cache(ProductShape shape, Input a, Input b, Output c, Write write) {
  HWY_DYNAMIC_DISPATCH(multiply_in_cache)(shape, a, b, c, write);
}

void multiply_by_transpose(int64_t size, int64_t depth, Input a, Output c) {
  HWY_DYNAMIC_DISPATCH(multiply_by_transpose)(size, depth, a, c);
}

}  // namespace intibah::kernels
#endif
