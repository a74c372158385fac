#include "model/attention.h"

#include "model/fast/fast.h"
#include "model/operations.h"
#include "model/positions.h"

namespace intibah {
namespace {

// [T, S], true where a query may not see a key.
Tensor attention_mask(const Tensor& q, const Tensor& k, const AttentionRule& rule) {
  Tensor mask = ~causal_mask(q, k, rule.window);
  if (!rule.causal) mask.fill_(false);
  return rule.hidden_keys.defined() ? mask | rule.hidden_keys : mask;
}

}  // namespace

AttentionStages reference_attention(const Tensor& q, const Tensor& k, const Tensor& v,
                                    const AttentionRule& rule) {
  const Tensor scores = q.matmul(k.mT());
  const Tensor scaled = rule.scale ? scores / std::sqrt(q.size(-1)) : scores;
  const Tensor masked = scaled.masked_fill(attention_mask(q, k, rule), -INFINITY);
  Tensor weights = masked.softmax(-1);
  // A query whose whole window is hidden attends to nothing.
  if (rule.hidden_keys.defined()) weights = weights.nan_to_num();
  if (rule.dropout_factors.defined()) weights = weights * rule.dropout_factors;
  const Tensor output = weights.matmul(v);
  return {q, k, v, scores, scaled, masked, weights, output};
}

AttentionStages reference_linear_attention(const Tensor& q, const Tensor& k, const Tensor& v,
                                           const Tensor& hidden_keys) {
  const Tensor scores = (torch::elu(q) + 1).matmul((torch::elu(k) + 1).mT());
  const Tensor masked = scores.masked_fill(attention_mask(q, k, {.hidden_keys = hidden_keys}), 0);
  const Tensor weights = masked / masked.sum(-1, /*keepdim=*/true);
  return {q, k, v, scores, scores, masked, weights, weights.matmul(v)};
}

Tensor dropout_factors(const Tensor& q, Dropout dropout, int64_t layer) {
  if (dropout.rate == 0) return {};
  const int64_t length = q.size(2);
  const Tensor factors = torch::empty({q.size(0), q.size(1), length, length});
  float* next = factors.data_ptr<float>();
  for (int64_t sequence = 0; sequence < q.size(0); ++sequence) {
    for (int64_t head = 0; head < q.size(1); ++head) {
      const uint32_t stream = dropout.stream(sequence, layer, head);
      for (int64_t query = 0; query < length; ++query) {
        for (int64_t key = 0; key < length; ++key) *next++ = dropout.factor(stream, query, key);
      }
    }
  }
  return factors.to(q.options());
}

// The parameters' names are those of the Hugging Face folder.
Attention::Attention(const ModelConfig& config, int64_t layer, const at::Generator& generator)
    : config_(config),
      layer_(layer),
      window_(config.attention == AttentionKind::window ? config.window : INT32_MAX) {
  to_q_ = register_parameter("q_proj", random_matrix(config.width, config.width, generator));
  to_k_ = register_parameter("k_proj", random_matrix(config.width, config.width, generator));
  to_v_ = register_parameter("v_proj", random_matrix(config.width, config.width, generator));
  // Zero, so that at first this layer adds nothing to the residual stream.
  to_output_ = register_parameter("o_proj", torch::zeros({config.width, config.width}));
  if (config.qk_norm) {
    q_gain_ = register_parameter("q_norm", torch::ones(config.head_size()));
    k_gain_ = register_parameter("k_norm", torch::ones(config.head_size()));
  }
}

Tensor Attention::forward(const Tensor& x, const Tensor& cos_sin,
                          const ForwardOptions& options) const {
  // Project each token to a query, a key and a value for every head.
  const Tensor qkv = linear(x, {to_q_, to_k_, to_v_}, options.backend)
                         .view({x.size(0), x.size(1), 3, config_.heads, -1});  // [B, T, 3, H, D]

  // The fast path computes what the rest of this function does.
  const bool is_linear = config_.attention == AttentionKind::linear;
  const fast::AttentionLayer layer{q_gain_, k_gain_, cos_sin, window_, layer_, is_linear};
  if (fast::can_attend(qkv, layer, options))
    return merge_heads(fast::attention(qkv, layer, options), options);

  // Split the heads, so that each attends by itself.
  const Tensors parts = qkv.to(x.dtype()).permute({2, 0, 3, 1, 4}).unbind();
  Tensor q = parts[0], k = parts[1], v = parts[2];  // [B, H, T, D]
  if (config_.qk_norm) {
    q = rms_norm(q, q_gain_, options.backend);
    k = rms_norm(k, k_gain_, options.backend);
  }
  q = apply_rotary(q, cos_sin);
  k = apply_rotary(k, cos_sin);
  if (options.cache != nullptr)
    std::tie(k, v) = options.cache->extend(layer_, k, v);  // [1, H, S, D]

  // Attend, and merge the heads again.
  const AttentionRule rule{.window = window_,
                           .dropout_factors = dropout_factors(q, options.dropout, layer_),
                           .hidden_keys = options.hidden_keys,
                           .options = &config_.options};
  const AttentionStages stages = is_linear ? reference_linear_attention(q, k, v, rule.hidden_keys)
                                           : reference_attention(q, k, v, rule);
  if (options.trace != nullptr) options.trace->push_back(stages);
  return merge_heads(stages.output.transpose(1, 2), options);
}

Tensor Attention::merge_heads(Tensor heads, const ForwardOptions& options) const {
  for (const auto [layer, head] : options.ablated) {
    if (layer == layer_)
      heads = heads.select_scatter(torch::zeros_like(heads.select(2, 0)), 2, head);
  }
  return linear(heads.flatten(2), {to_output_}, options.backend);
}

}  // namespace intibah
