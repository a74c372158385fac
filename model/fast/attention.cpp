#include "model/fast/fast.h"
#include "model/positions.h"

namespace intibah::fast {
namespace {

using kernels::Input;
using kernels::Output;
using kernels::Rows;

// One head of one sequence.
struct Task {
  int64_t index, sequence, head;

  // Its rows in a tensor of [B, T, H, D], or in one part of [B, T, 3, H, D].
  Output in(const Tensor& x, int64_t part = 0) const {
    const int64_t start = sequence * x.stride(0) + part * x.stride(2) + head * x.size(-1);
    return {x.data_ptr<float>() + start, x.stride(1)};
  }
  // Its rows in a tensor of [B, H, T, ...].
  Output heads_first(const Tensor& x) const { return rows_of(x).from(index * x.size(2)); }
};

template <typename Work>
void for_each_head(int64_t batch, int64_t heads, const Work& work) {
  at::parallel_for(0, batch * heads, 1, [&](int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index)
      work(Task{index, index / heads, index % heads});
  });
}

void norm_and_rotate(Rows rows, Input x, const Tensor& gain, const Tensor& cos_sin, Output out) {
  if (gain.defined()) {
    kernels::rms_norm(rows, x, rows_of(gain).data, out);
  } else {
    kernels::copy_rows(rows, x, out);
  }
  if (cos_sin.defined()) kernels::rotate(rows, rows_of(cos_sin), 1, out);
}

void norm_and_rotate_backward(Rows rows, Input x, const Tensor& gain, const Tensor& cos_sin,
                              Output dout, Output dx, float* dgain) {
  if (cos_sin.defined()) kernels::rotate(rows, rows_of(cos_sin), -1, dout);
  if (gain.defined()) {
    kernels::rms_norm_backward(rows, x, rows_of(gain).data, dout, dx, dgain);
  } else {
    kernels::copy_rows(rows, dout, dx);
  }
}

// Gathers a head's q, k and v into contiguous rows, ready to attend.
void gather(Task task, const Tensor& qkv, const AttentionLayer& how, Output q, Output k, Output v) {
  const Rows rows{qkv.size(1), qkv.size(4)};
  norm_and_rotate(rows, task.in(qkv, 0), how.q_gain, how.cos_sin, q);
  norm_and_rotate(rows, task.in(qkv, 1), how.k_gain, how.cos_sin, k);
  kernels::copy_rows(rows, task.in(qkv, 2), v);
}

kernels::Head describe(Task task, const Tensor& qkv, const AttentionLayer& how, Dropout dropout,
                       int64_t past = 0) {
  return {qkv.size(1), past,         qkv.size(4),
          how.window,  dropout.rate, dropout.stream(task.sequence, how.layer, task.head)};
}

Tensors attention_backward(const Tensor& qkv, const AttentionLayer& how, Dropout dropout,
                           const Tensor& out, const Tensor& statistics, const Tensor& dout) {
  const int64_t batch = qkv.size(0), heads = qkv.size(3);
  const Rows rows{qkv.size(1), qkv.size(4)};
  const Tensor dqkv = torch::empty_like(qkv), dgains = torch::zeros({batch * heads, 2, rows.width});
  for_each_head(batch, heads, [&](Task task) {
    thread_local kernels::Workspace space;
    const Output q = space.matrix(6 * rows.count, rows.width), k = q.from(rows.count),
                 v = k.from(rows.count), dq = v.from(rows.count), dk = dq.from(rows.count),
                 dv = dk.from(rows.count);
    gather(task, qkv, how, q, k, v);  // Recomputing is cheaper than storing.
    kernels::attend_backward(describe(task, qkv, how, dropout), q, k, v, task.in(out),
                             task.heads_first(statistics), task.in(dout), dq, dk, dv);
    norm_and_rotate_backward(rows, task.in(qkv, 0), how.q_gain, how.cos_sin, dq, task.in(dqkv, 0),
                             rows_of(dgains).row(2 * task.index));
    norm_and_rotate_backward(rows, task.in(qkv, 1), how.k_gain, how.cos_sin, dk, task.in(dqkv, 1),
                             rows_of(dgains).row(2 * task.index + 1));
    kernels::copy_rows(rows, dv, task.in(dqkv, 2));
  });
  if (!how.q_gain.defined()) return {dqkv};
  const Tensor sums = dgains.sum(0);
  return {dqkv, sums[0], sums[1]};
}

// A query or a key, [B, H, T, D], after QK-norm and rotation.
Tensor prepared(Tensor x, const Tensor& gain, const Tensor& cos_sin, Backend backend) {
  if (gain.defined()) {
    x = has_kernels(x, backend)
            ? rms_norm(x.contiguous(), gain)
            : torch::rms_norm(x.to(gain.dtype()), gain.sizes(), gain, kNormEpsilon);
  }
  return apply_rotary(x, cos_sin);
}

Tensor libtorch_attention(const Tensor& q, const Tensor& k, const Tensor& v, int64_t window,
                          const ForwardOptions& options) {
  const auto type = options.backend.matmul_type(q);
  const bool full = window >= k.size(2);
  return torch::scaled_dot_product_attention(
      q.to(type), k.to(type), v.to(type),
      full ? std::nullopt : std::optional(causal_mask(q, k, window)), options.dropout.rate,
      /*is_causal=*/full);
}

}  // namespace

Tensor flash_attention(const Tensor& qkv, const AttentionLayer& how,
                       const ForwardOptions& options) {
  const int64_t batch = qkv.size(0), length = qkv.size(1), heads = qkv.size(3), size = qkv.size(4);
  const int64_t past = options.past();
  check_shape(qkv, {batch, length, 3, heads, size});
  Tensor out = at::empty({batch, length, heads, size});
  const Tensor statistics = at::empty({batch, heads, length, 2});
  for_each_head(batch, heads, [&](Task task) {
    thread_local kernels::Workspace space;
    Output q = space.matrix(3 * length, size), k = q.from(length), v = k.from(length);
    if (options.cache != nullptr) {
      k = task.heads_first(options.cache->keys[how.layer]);
      v = task.heads_first(options.cache->values[how.layer]);
    }
    gather(task, qkv, how, q, k.from(past), v.from(past));
    kernels::attend(describe(task, qkv, how, options.dropout, past), q, k, v, task.in(out),
                    task.heads_first(statistics));
  });
  if (!torch::GradMode::is_enabled()) return out;
  const Tensors inputs = how.q_gain.defined() ? Tensors{qkv, how.q_gain, how.k_gain} : Tensors{qkv};
  return with_backward(out, inputs,
                       [=, dropout = options.dropout, out = out.detach()](const Tensor& dout) {
                         return attention_backward(qkv, how, dropout, out, statistics, dout);
                       });
}

bool can_attend(const Tensor& qkv, const AttentionLayer& how, const ForwardOptions& options) {
  const bool flash = has_kernels(qkv, options.backend) && !how.linear;  // It alone reads a cache.
  return options.backend.for_formula(Formula::attention).kernels != Kernels::reference &&
         options.trace == nullptr && !options.hidden_keys.defined() &&
         (flash || options.cache == nullptr);
}

Tensor attention(const Tensor& qkv, const AttentionLayer& how, const ForwardOptions& options) {
  if (has_kernels(qkv, options.backend) && !how.linear) return flash_attention(qkv, how, options);
  const Tensors parts = qkv.permute({2, 0, 3, 1, 4}).unbind();  // Each is [B, H, T, D].
  const Tensor q = prepared(parts[0], how.q_gain, how.cos_sin, options.backend);
  const Tensor k = prepared(parts[1], how.k_gain, how.cos_sin, options.backend);
  const Tensor v = parts[2].to(q.dtype());
  if (how.linear) return chunked_linear_attention(q, k, v).transpose(1, 2);
  return libtorch_attention(q, k, v, how.window, options).transpose(1, 2);
}

// Because φ(q) · φ(k) factors, the keys and values of all earlier chunks sum to one D × D matrix.
Tensor chunked_linear_attention(const Tensor& q, const Tensor& k, const Tensor& v) {
  constexpr int64_t kChunk = 64;
  const int64_t length = q.size(2), padding = (kChunk - length % kChunk) % kChunk;
  const auto in_chunks = [&](const Tensor& x) {  // [B, H, chunks, kChunk, ...]
    return torch::constant_pad_nd(x, {0, 0, 0, padding}).unflatten(2, {-1, kChunk});
  };
  const Tensor queries = in_chunks(torch::elu(q) + 1), keys = in_chunks(torch::elu(k) + 1);
  // A column of ones makes the same matmuls yield each row's sum of scores.
  const Tensor values = in_chunks(torch::constant_pad_nd(v, {0, 1}, 1));

  const Tensor summaries = keys.mT().matmul(values);  // [B, H, chunks, D, D + 1]
  // Moved one chunk later, so that each sum holds the earlier chunks only.
  const Tensor earlier = torch::constant_pad_nd(summaries, {0, 0, 0, 0, 1, -1}).cumsum(2);
  const Tensor within = queries.matmul(keys.mT()).tril().matmul(values);
  const Tensor sums = (queries.matmul(earlier) + within).flatten(2, 3).narrow(2, 0, length);
  return sums.slice(3, 0, -1) / sums.slice(3, -1);
}

}  // namespace intibah::fast
