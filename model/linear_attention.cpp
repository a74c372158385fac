#include "model/linear_attention.h"

#include "model/attention.h"

namespace intibah {
namespace {

Tensor features(const Tensor& x) { return torch::elu(x) + 1; }

}  // namespace

AttentionStages reference_linear_attention(const Tensor& q, const Tensor& k, const Tensor& v) {
  const Tensor scores = features(q).matmul(features(k).mT());
  const Tensor masked = scores * causal_mask(q, k);
  const Tensor weights = masked / masked.sum(-1, /*keepdim=*/true);
  return {q, k, v, scores, scores, masked, weights, weights.matmul(v)};
}

Tensor linear_attention(const Tensor& q, const Tensor& k, const Tensor& v) {
  constexpr int64_t kChunk = 64;
  const int64_t length = q.size(2), padding = (kChunk - length % kChunk) % kChunk;
  const auto in_chunks = [&](const Tensor& x) {  // [B, H, chunks, kChunk, ...]
    return torch::constant_pad_nd(x, {0, 0, 0, padding}).unflatten(2, {-1, kChunk});
  };
  const Tensor queries = in_chunks(features(q)), keys = in_chunks(features(k));
  // A column of ones makes the same products yield each row's sum of scores.
  const Tensor values = in_chunks(torch::constant_pad_nd(v, {0, 1}, 1));

  const Tensor summaries = keys.mT().matmul(values);  // [B, H, chunks, D, D + 1]
  // Moved one chunk later, so that each sum holds the earlier chunks only.
  const Tensor earlier = torch::constant_pad_nd(summaries, {0, 0, 0, 0, 1, -1}).cumsum(2);
  const Tensor within = queries.matmul(keys.mT()).tril().matmul(values);
  const Tensor sums = (queries.matmul(earlier) + within).flatten(2, 3).narrow(2, 0, length);
  return sums.slice(3, 0, -1) / sums.slice(3, -1);
}

}  // namespace intibah
