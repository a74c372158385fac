#include <algorithm>
#include <cfloat>
#include <cmath>

#include "model/fast/kernels/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/fast/kernels/logits.cpp"
#include <hwy/foreach_target.h>

#include "model/fast/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace intibah::kernels::HWY_NAMESPACE {

// Σ exp(logits), as exp(top) × total, so that nothing overflows.
struct RunningSum {
  float top = -FLT_MAX;
  float total = 0;

  float log() const { return top + std::log(total); }
  void add(int64_t count, const float* logits) {
    Vector tops = splat(top), totals = splat(0);
    sweep(count, [&](auto at) HWY_ATTR { tops = hn::Max(tops, at.load(logits, -INFINITY)); });
    tops = hn::MaxOfLanes(Floats(), tops);
    sweep(count,
          [&](auto at) HWY_ATTR { totals += exponential(at.load(logits, -INFINITY) - tops); });
    total = total * std::exp(top - hn::GetLane(tops)) + sum_of(totals);
    top = hn::GetLane(tops);
  }
};

// Computes again, in float32, those of a tile's logits that are over `floor`. They are few.
void refine(Rows tile, const float* x, Input matrix, float floor, float* logits) {
  sweep(tile.count, [&](auto at) HWY_ATTR {
    auto over = at.load(logits, -INFINITY) > splat(floor);
    for (intptr_t lane = 0; (lane = hn::FindFirstTrue(Floats(), over)) >= 0;) {
      logits[at.start + lane] = dot(tile.width, x, matrix.row(at.start + lane));
      over = hn::AndNot(hn::FirstN(Floats(), lane + 1), over);
    }
  });
}

void log_sum_exp(MatmulShape shape, Input x, Input matrix, const float* bias, double* logs) {
  constexpr int64_t kTile = 512;
  // A tokenizer's first pieces are its commonest, and hold most of the probability.
  constexpr int64_t kExactPieces = 8192;
  // A later piece with under e⁻⁸ of the sum so far can bear the error of int16.
  constexpr float kExactWithin = 8;
  thread_local Workspace space;
  // The rows are padded, or they would all start in one cache set.
  const Output logits = space.matrix(shape.rows, kTile + 16);
  std::vector<RunningSum> sums(shape.rows);
  for (int64_t first = 0; first < shape.columns; first += kTile) {
    const Rows tile{std::min(kTile, shape.columns - first), shape.depth};
    const bool rounds = first >= kExactPieces && outruns_float32(Precision::int16);
    matmul({shape.rows, tile.count, tile.width}, x, matrix.from(first).transposed(), logits,
           Write::assign, rounds ? Precision::int16 : Precision::float32);
    for (int64_t i = 0; i < shape.rows; ++i) {
      float* row = logits.row(i);
      if (rounds) refine(tile, x.row(i), matrix.from(first), sums[i].log() - kExactWithin, row);
      if (bias != nullptr)
        sweep(tile.count,
              [&](auto at) HWY_ATTR { at.store(at.load(row) + at.load(bias + first), row); });
      sums[i].add(tile.count, row);
    }
  }
  std::ranges::transform(sums, logs, &RunningSum::log);
}

void round_to_int8(Rows rows, Input matrix, int8_t* rounded, float* scales) {
  for (int64_t i = 0; i < rows.count; ++i, rounded += rows.width) {
    const float* row = matrix.row(i);
    Vector largest = splat(1e-30F);
    sweep(rows.width, [&](auto at) HWY_ATTR { largest = hn::Max(largest, hn::Abs(at.load(row))); });
    scales[i] = hn::ReduceMax(Floats(), largest) / 127;
    const Vector factor = splat(1 / scales[i]);
    const hn::Rebind<int8_t, Floats> bytes;
    sweep(rows.width, [&](auto at) HWY_ATTR {
      const auto whole = hn::DemoteTo(bytes, hn::NearestInt(at.load(row) * factor));
      hn::StoreN(whole, bytes, rounded + at.start, at.count);
    });
  }
}

void bound_logits(Rows rows, const float* x, const int8_t* rounded, const float* scales,
                  float* bounds) {
  // At this Euclidean length, every number fits in 16 bits, and every sum in 32.
  const float scale = (std::sqrt(dot(rows.width, x, x)) + 1e-30F) / 32000;
  const hn::Repartition<int16_t, Floats> shorts;
  const hn::Rebind<int8_t, decltype(shorts)> bytes;
  const hn::RebindToSigned<Floats> integers;
  // The zeros at its end meet what is read past the end of a row.
  std::vector<int16_t> whole(rows.width + 2 * kLanes);
  // Each rounding is off by at most a half, times the number that it is multiplied by. What is
  // added to those halves covers float32's own errors.
  float slack = 0;
  for (int64_t k = 0; k < rows.width; ++k) {
    whole[k] = std::lrint(x[k] / scale);
    slack += 0.51F * (std::abs(whole[k]) + 128);
  }
  for (int64_t i = 0; i < rows.count; ++i, rounded += rows.width) {
    auto sums = hn::Zero(integers);
#pragma GCC unroll 4
    for (int64_t k = 0; k < rows.width; k += 2 * kLanes) {
      const auto weights = hn::PromoteTo(shorts, hn::LoadU(bytes, rounded + k));
      sums += hn::WidenMulPairwiseAdd(integers, weights, hn::LoadU(shorts, &whole[k]));
    }
    hwy::Prefetch(rounded + 2048);
    bounds[i] = (hn::ReduceSum(integers, sums) + slack) * scale * scales[i];
  }
}

}  // namespace intibah::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace intibah::kernels {

INTIBAH_KERNEL(log_sum_exp);
INTIBAH_KERNEL(round_to_int8);
INTIBAH_KERNEL(bound_logits);

}  // namespace intibah::kernels
#endif
