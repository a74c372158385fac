#include "model/attention.h"

#include "model/fused_attention.h"
#include "model/linear_attention.h"
#include "model/operations.h"
#include "model/positions.h"

namespace intibah {

Tensor causal_mask(const Tensor& q, const Tensor& k, int64_t window) {
  const int64_t queries = q.size(-2), keys = k.size(-2), past = keys - queries;
  const Tensor all = torch::ones({queries, keys}, q.options().dtype(torch::kBool));
  return all.tril(past).triu(past - window + 1);
}

AttentionStages reference_attention(const Tensor& q, const Tensor& k, const Tensor& v,
                                    const AttentionRule& rule) {
  const Tensor scores = q.matmul(k.mT());
  const Tensor scaled = rule.scale ? scores / std::sqrt(q.size(-1)) : scores;
  const Tensor masked =
      rule.causal ? scaled.masked_fill(~causal_mask(q, k, rule.window), -INFINITY) : scaled;
  Tensor weights = masked.softmax(-1);
  if (rule.dropout_factors.defined()) weights = weights * rule.dropout_factors;
  return {q, k, v, scores, scaled, masked, weights, weights.matmul(v)};
}

// The parameters' names are those of the Hugging Face folder.
Attention::Attention(const ModelConfig& config, int64_t layer)
    : config_(config),
      layer_(layer),
      window_(config.attention == AttentionKind::window ? config.window : INT32_MAX) {
  to_q_ = register_parameter("q_proj", random_matrix(config.width, config.width));
  to_k_ = register_parameter("k_proj", random_matrix(config.width, config.width));
  to_v_ = register_parameter("v_proj", random_matrix(config.width, config.width));
  // Zero, so that a new layer passes its input on unchanged.
  to_output_ = register_parameter("o_proj", torch::zeros({config.width, config.width}));
  if (config.qk_norm) {
    q_gain_ = register_parameter("q_norm", torch::ones(config.head_size()));
    k_gain_ = register_parameter("k_norm", torch::ones(config.head_size()));
  }
}

Tensor Attention::forward(const Tensor& x, const Tensor& turns, const Pass& pass) const {
  const Tensor qkv = linear(x, {to_q_, to_k_, to_v_}, pass.backend)
                         .view({x.size(0), x.size(1), 3, config_.heads, -1});  // [B, T, 3, H, D]
  const bool fused = pass.backend == Backend::simd && pass.trace == nullptr &&
                     config_.attention != AttentionKind::linear;
  Tensor mixed = fused ? fused_attention(qkv, {q_gain_, k_gain_, turns, window_, layer_}, pass)
                       : attend_with_tensors(qkv, turns, pass);  // [B, T, H, D]
  for (const auto [layer, head] : pass.ablated) {
    if (layer == layer_)
      mixed = mixed.select_scatter(torch::zeros_like(mixed.select(2, 0)), 2, head);
  }
  return linear(mixed.flatten(2), {to_output_}, pass.backend);  // [B, T, C]
}

Tensor Attention::attend_with_tensors(const Tensor& qkv, const Tensor& turns,
                                      const Pass& pass) const {
  const Tensors parts = qkv.permute({2, 0, 3, 1, 4}).unbind();
  Tensor q = parts[0], k = parts[1], v = parts[2];  // [B, H, T, D]
  if (config_.qk_norm) {
    q = rms_norm(q, q_gain_, pass.backend);
    k = rms_norm(k, k_gain_, pass.backend);
  }
  if (turns.defined()) {
    q = rotate(q, turns);
    k = rotate(k, turns);
  }
  v = v.to(q.dtype());
  if (pass.cache != nullptr) {
    const auto extended = [&](const Tensor& cached, const Tensor& fresh) {
      cached.narrow(2, pass.past(), fresh.size(2)).copy_(fresh);
      return cached.narrow(2, 0, pass.past() + fresh.size(2));  // [1, H, S, D]
    };
    k = extended(pass.cache->keys[layer_], k);
    v = extended(pass.cache->values[layer_], v);
  }

  const bool linear = config_.attention == AttentionKind::linear;
  if (pass.backend != Backend::reference && pass.trace == nullptr && pass.cache == nullptr) {
    if (linear) return linear_attention(q, k, v).transpose(1, 2);
    const bool full = window_ >= k.size(2);
    return torch::scaled_dot_product_attention(
               q.to(torch::kBFloat16), k.to(torch::kBFloat16), v.to(torch::kBFloat16),
               full ? std::nullopt : std::optional(causal_mask(q, k, window_)), pass.dropout.rate,
               /*is_causal=*/full)
        .transpose(1, 2);
  }
  const AttentionRule rule{.window = window_,
                           .dropout_factors = dropout_factors(q, pass.dropout, layer_)};
  const AttentionStages stages =
      linear ? reference_linear_attention(q, k, v) : reference_attention(q, k, v, rule);
  if (pass.trace != nullptr) pass.trace->push_back(stages);
  return stages.output.transpose(1, 2);
}

}  // namespace intibah
