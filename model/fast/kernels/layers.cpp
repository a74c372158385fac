#include <cmath>

#include "model/fast/kernels/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/fast/kernels/layers.cpp"
#include <hwy/foreach_target.h>

#include "model/fast/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace intibah::kernels::HWY_NAMESPACE {

void copy_rows(Rows rows, Input x, Output out) {
  copy(rows.count, rows.width, x.data, x.row_step, out.data, out.row_step);
}

HWY_INLINE float inverse_rms(int64_t width, const float* x) {
  return 1 / std::sqrt(dot(width, x, x) / width + kNormEpsilon);
}

void rms_norm(Rows rows, Input x, const float* gain, Output out) {
  for (int64_t i = 0; i < rows.count; ++i) {
    const Vector scale = splat(inverse_rms(rows.width, x.row(i)));
    sweep(rows.width, [&](auto at) HWY_ATTR {
      at.store(at.load(x.row(i)) * scale * at.load(gain), out.row(i));
    });
  }
}

// With r the inverse RMS and g = dout ∘ gain:  dx = r g - x r³ mean(g ∘ x).
void rms_norm_backward(Rows rows, Input x, const float* gain, Input dout, Output dx, float* dgain) {
  for (int64_t i = 0; i < rows.count; ++i) {
    const float r = inverse_rms(rows.width, x.row(i));
    Vector sum = splat(0);
    sweep(rows.width, [&](auto at) HWY_ATTR {
      sum = hn::MulAdd(at.load(dout.row(i)) * at.load(gain), at.load(x.row(i)), sum);
    });
    const Vector pull = splat(r * r * r * sum_of(sum) / rows.width);
    sweep(rows.width, [&](auto at) HWY_ATTR {
      const Vector value = at.load(x.row(i)), upstream = at.load(dout.row(i)) * splat(r);
      at.store(hn::MulAdd(upstream, value, at.load(dgain)), dgain);
      at.store(hn::NegMulAdd(value, pull, upstream * at.load(gain)), dx.row(i));
    });
  }
}

void rotate(Rows rows, Input cos_sin, float direction, Output x) {
  const int64_t half = rows.width / 2;
  for (int64_t i = 0; i < rows.count; ++i) {
    sweep(half, [&](auto at) HWY_ATTR {
      const Vector cos = at.load(cos_sin.row(i));
      const Vector sin = at.load(cos_sin.row(i) + half) * splat(direction);
      const Vector first = at.load(x.row(i)), second = at.load(x.row(i) + half);
      at.store(hn::NegMulAdd(second, sin, first * cos), x.row(i));
      at.store(hn::MulAdd(first, sin, second * cos), x.row(i) + half);
    });
  }
}

HWY_INLINE Vector sigmoid(Vector x) { return splat(1) / (splat(1) + exponential(x, -1)); }

void swiglu(Rows rows, Input gate_up, Output out) {
  for (int64_t i = 0; i < rows.count; ++i) {
    sweep(rows.width, [&](auto at) HWY_ATTR {
      const Vector gate = at.load(gate_up.row(i)), up = at.load(gate_up.row(i) + rows.width);
      at.store(gate * sigmoid(gate) * up, out.row(i));
    });
  }
}

void swiglu_backward(Rows rows, Input gate_up, Input dout, Output dgate_up) {
  for (int64_t i = 0; i < rows.count; ++i) {
    sweep(rows.width, [&](auto at) HWY_ATTR {
      const Vector gate = at.load(gate_up.row(i)), up = at.load(gate_up.row(i) + rows.width);
      const Vector upstream = at.load(dout.row(i)), open = sigmoid(gate), silu = gate * open;
      at.store(upstream * up * hn::MulAdd(silu, splat(1) - open, open), dgate_up.row(i));
      at.store(upstream * silu, dgate_up.row(i) + rows.width);
    });
  }
}

void cross_entropy(Rows rows, Output logits, const float* bias, const int64_t* targets, float scale,
                   float* losses) {
  for (int64_t i = 0; i < rows.count; ++i) {
    float* row = logits.row(i);
    if (bias != nullptr)
      sweep(rows.width, [&](auto at) HWY_ATTR { at.store(at.load(row) + at.load(bias), row); });
    const float target_logit = row[targets[i]];
    Vector tops = splat(-INFINITY), totals = splat(0);
    sweep(rows.width, [&](auto at) HWY_ATTR { tops = hn::Max(tops, at.load(row, -INFINITY)); });
    const float top = hn::ReduceMax(Floats(), tops);
    sweep(rows.width, [&](auto at) HWY_ATTR {
      const Vector power = exponential(at.load(row, -INFINITY) - splat(top));
      totals += power;
      at.store(power, row);
    });
    const float total = sum_of(totals);
    const Vector share = splat(scale / total);
    sweep(rows.width, [&](auto at) HWY_ATTR { at.store(at.load(row) * share, row); });
    row[targets[i]] -= scale;
    losses[i] = top - target_logit + std::log(total);
  }
}

}  // namespace intibah::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace intibah::kernels {

INTIBAH_KERNEL(copy_rows);
INTIBAH_KERNEL(rms_norm);
INTIBAH_KERNEL(rms_norm_backward);
INTIBAH_KERNEL(rotate);
INTIBAH_KERNEL(swiglu);
INTIBAH_KERNEL(swiglu_backward);
INTIBAH_KERNEL(cross_entropy);

}  // namespace intibah::kernels
#endif
