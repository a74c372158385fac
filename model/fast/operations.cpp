#include "model/fast/fast.h"

namespace intibah::fast {
namespace {

using torch::autograd::AutogradContext;

struct Computed : torch::CustomClassHolder {
  Computed(Tensor output, Backward backward)
      : output(std::move(output)), backward(std::move(backward)) {}
  Tensor output;
  Backward backward;
};

struct HandWritten : torch::autograd::Function<HandWritten> {
  static Tensor forward(AutogradContext* context, torch::TensorList /*inputs*/,
                        const c10::intrusive_ptr<Computed>& computed) {
    context->saved_data["computed"] = c10::IValue::make_capsule(computed);
    return std::move(computed->output);
  }

  static Tensors backward(AutogradContext* context, const Tensors& upstream) {
    // Moved out, so that the activations it holds are freed as the backward pass goes.
    const auto saved = std::move(context->saved_data.at("computed")).toCapsule();
    Tensors gradients = static_cast<Computed&>(*saved).backward(upstream[0].contiguous());
    gradients.emplace_back();  // For `computed`.
    return gradients;
  }
};

using kernels::Input;
using kernels::Output;
using kernels::Write;

constexpr int64_t kRowUnit = 8, kColumnUnit = 16;
constexpr int64_t kChunk = 128;  // Sparse work is uneven, so threads take so many rows at a time.

void matmul(kernels::MatmulShape shape, Input a, Input b, Output c, Precision precision,
            Write write = Write::assign) {
  // Every thread packs all of b that it uses, so a wide b is divided and a narrow one shared.
  if (shape.columns > shape.rows) {
    parallel_ranges(shape.columns, kColumnUnit, [&](int64_t j, int64_t columns) {
      kernels::matmul({shape.rows, columns, shape.depth}, a, b.from(0, j), c.from(0, j), write,
                      precision);
    });
  } else {
    parallel_ranges(shape.rows, kRowUnit, [&](int64_t i, int64_t rows) {
      kernels::matmul({rows, shape.columns, shape.depth}, a.from(i), b, c.from(i), write,
                      precision);
    });
  }
}

Input transposed(Input matrix) { return matrix.transposed(); }

// A tensor like x, but for its last dimension.
Tensor with_width(const Tensor& x, int64_t width) {
  c10::SmallVector<int64_t, 5> shape(x.sizes().begin(), x.sizes().end());
  shape.back() = width;
  return at::empty(shape, x.options());
}

}  // namespace

Tensor with_backward(const Tensor& output, torch::TensorList inputs, Backward backward) {
  if (!torch::GradMode::is_enabled()) return output;
  return HandWritten::apply(inputs, c10::make_intrusive<Computed>(output, std::move(backward)));
}

Tensor linear(const Tensor& x, torch::TensorList matrices, Precision precision) {
  const int64_t rows = row_count(x), width = x.size(-1), outputs = matrices[0].size(0);
  const int64_t count = std::ssize(matrices);
  for (const Tensor& matrix : matrices) check_shape(matrix, {outputs, width});
  const Tensor out = with_width(x, count * outputs);
  for (int64_t n = 0; n < count; ++n) {
    matmul({rows, outputs, width}, rows_of(x), transposed(rows_of(matrices[n])),
           rows_of(out).from(0, n * outputs), precision);
  }
  Tensors inputs = matrices.vec();
  inputs.push_back(x);
  return with_backward(out, inputs, [=](const Tensor& upstream) {
    Tensors gradients;
    for (const Tensor& input : inputs) gradients.push_back(torch::empty_like(input));
    for (int64_t n = 0; n < count; ++n) {
      const Input dout = rows_of(upstream).from(0, n * outputs);
      matmul({rows, width, outputs}, dout, rows_of(inputs[n]), rows_of(gradients.back()), precision,
             n == 0 ? Write::assign : Write::add);
      matmul({outputs, width, rows}, transposed(dout), rows_of(x), rows_of(gradients[n]),
             precision);
    }
    return gradients;
  });
}

Tensor rms_norm(const Tensor& x, const Tensor& gain) {
  const int64_t width = x.size(-1);
  check_shape(gain, {width});
  const Tensor out = with_width(x, width);
  parallel_ranges(row_count(x), kRowUnit, [&](int64_t i, int64_t rows) {
    kernels::rms_norm({rows, width}, rows_of(x).from(i), rows_of(gain).data, rows_of(out).from(i));
  });
  return with_backward(out, {x, gain}, [=](const Tensor& upstream) {
    const Tensor dx = with_width(x, width), dgains = torch::zeros({threads_at_hand(), width});
    parallel_ranges(row_count(x), kRowUnit, [&](int64_t i, int64_t rows) {
      kernels::rms_norm_backward({rows, width}, rows_of(x).from(i), rows_of(gain).data,
                                 rows_of(upstream).from(i), rows_of(dx).from(i),
                                 rows_of(dgains).row(at::get_thread_num()));
    });
    return Tensors{dx, dgains.sum(0)};
  });
}

Tensor swiglu(const Tensor& gate_up) {
  const int64_t width = gate_up.size(-1) / 2;
  const Tensor out = with_width(gate_up, width);
  parallel_ranges(row_count(out), kRowUnit, [&](int64_t i, int64_t rows) {
    kernels::swiglu({rows, width}, rows_of(gate_up).from(i), rows_of(out).from(i));
  });
  return with_backward(out, {gate_up}, [=](const Tensor& upstream) {
    const Tensor dgate_up = with_width(gate_up, 2 * width);
    parallel_ranges(row_count(gate_up), kRowUnit, [&](int64_t i, int64_t rows) {
      kernels::swiglu_backward({rows, width}, rows_of(gate_up).from(i), rows_of(upstream).from(i),
                               rows_of(dgate_up).from(i));
    });
    return Tensors{dgate_up};
  });
}

// The logits exist a few hundred rows at a time. So the gradients are taken at once, while those
// rows are in cache, and the backward pass only scales them.
Loss cross_entropy(const Tensor& x, const Tensor& matrix, const Tensor& targets, const Tensor& bias,
                   Precision precision) {
  const int64_t total = row_count(x), width = x.size(-1), vocabulary = matrix.size(0);
  check_shape(matrix, {vocabulary, width});
  check_shape(targets, x.sizes().slice(0, x.dim() - 1));
  if (bias.defined()) check_shape(bias, {vocabulary});
  if (!torch::GradMode::is_enabled()) {
    const Tensor losses = surprisals(x, matrix, targets, bias);
    return {losses.mean(), losses};
  }
  const int64_t chunk = std::min<int64_t>(total, std::max<int64_t>(256, 128 * threads_at_hand()));
  const Tensor losses = torch::empty(targets.sizes()),
               space = torch::empty({chunk, vocabulary + 16});
  const Tensor dx = torch::empty_like(x), dmatrix = torch::empty_like(matrix);
  const Output logits = rows_of(space);  // Padded, or all rows would start in one cache set.

  for (int64_t first = 0; first < total; first += chunk) {
    const int64_t rows = std::min(chunk, total - first);
    const Input in = rows_of(x).from(first);
    matmul({rows, vocabulary, width}, in, transposed(rows_of(matrix)), logits, precision);
    parallel_ranges(rows, kRowUnit, [&](int64_t i, int64_t count) {
      kernels::cross_entropy(
          {count, vocabulary}, logits.from(i), bias.defined() ? rows_of(bias).data : nullptr,
          targets.data_ptr<int64_t>() + first + i, 1.0F / total, rows_of(losses).data + first + i);
    });
    matmul({rows, width, vocabulary}, logits, rows_of(matrix), rows_of(dx).from(first), precision);
    matmul({vocabulary, width, rows}, transposed(logits), in, rows_of(dmatrix), precision,
           first == 0 ? Write::assign : Write::add);
  }
  const auto backward = [=](const Tensor& upstream) {
    return Tensors{dx.mul_(upstream), dmatrix.mul_(upstream)};
  };
  return {with_backward(losses.mean(), {x, matrix}, backward), losses};
}

Tensor muon_direction(const Tensor& gradient, const Tensor& momentum, float beta,
                      Precision precision) {
  check_shape(gradient, momentum.sizes());
  const Tensor direction = torch::empty_like(gradient);
  kernels::muon_direction(gradient.size(0), gradient.size(1), beta, rows_of(gradient).data,
                          rows_of(momentum).data, rows_of(direction).data, precision);
  return direction;
}

Tensor sum_vectors(const Tensor& vectors, const VectorLists& lists, const Tensor& pieces,
                   float scale) {
  const Tensor out = torch::empty({pieces.numel(), vectors.size(1)});
  const Output from = rows_of(vectors), to = rows_of(out);
  const int64_t* ids = pieces.data_ptr<int64_t>();
  const int64_t count = pieces.numel();
  parallel_each((count + kChunk - 1) / kChunk, [&](int64_t chunk) {
    for (int64_t n = chunk * kChunk; n < std::min(count, (chunk + 1) * kChunk); ++n)
      kernels::sum_rows(to.row_step, from, lists[ids[n]], scale, to.row(n));
  });
  return out;
}

void sparse_rmsprop(const Tensor& vectors, const Tensor& squares, const VectorLists& lists,
                    const Tensor& pieces, const Tensor& gradient, kernels::RmsPropStep own,
                    float shared_rate) {
  const int64_t width = vectors.size(1), count = pieces.numel();
  check_shape(gradient, {count, width});
  // A counting sort. The gradient's rows for vector used[n] are listed in users[starts[n]] up to
  // users[starts[n + 1]].
  const int64_t* ids = pieces.data_ptr<int64_t>();
  std::vector<int32_t> used, starts{0}, ends(vectors.size(0));
  for (int64_t row = 0; row < count; ++row) {
    for (const int32_t vector : lists[ids[row]]) {
      if (ends[vector]++ == 0) used.push_back(vector);
    }
  }
  for (const int32_t vector : used) starts.push_back(ends[vector] += starts.back());
  std::vector<int32_t> users(starts.back());
  for (int32_t row = 0; row < count; ++row) {
    for (const int32_t vector : lists[ids[row]]) users[--ends[vector]] = row;
  }

  const Output matrix = rows_of(vectors), rows = rows_of(gradient), mean_squares = rows_of(squares);
  parallel_each((std::ssize(used) + kChunk - 1) / kChunk, [&](int64_t chunk) {
    std::vector<float> sum(width);
    for (int64_t n = chunk * kChunk, end = std::min<int64_t>(n + kChunk, std::ssize(used)); n < end;
         ++n) {
      // The vectors lie scattered in memory, so a later one is prefetched.
      for (int64_t i = 0; i < width; i += 16)
        __builtin_prefetch(matrix.row(used[std::min(n + 4, end - 1)]) + i);
      kernels::sum_rows(width, rows, {users.begin() + starts[n], users.begin() + starts[n + 1]}, 1,
                        sum.data());
      kernels::RmsPropStep step = own;
      if (used[n] >= std::ssize(lists)) step.rate = shared_rate;
      kernels::rmsprop_update(width, step, sum.data(), mean_squares.data + used[n],
                              matrix.row(used[n]));
    }
  });
}

}  // namespace intibah::fast
