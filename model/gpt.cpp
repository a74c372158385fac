#include "model/gpt.h"

#include "model/positions.h"

namespace intibah {

FeedForward::FeedForward(const ModelConfig& config, const at::Generator& generator) {
  to_gate_ =
      register_parameter("gate_proj", random_matrix(config.feed_forward, config.width, generator));
  to_up_ =
      register_parameter("up_proj", random_matrix(config.feed_forward, config.width, generator));
  to_output_ = register_parameter("down_proj", torch::zeros({config.width, config.feed_forward}));
}

Tensor FeedForward::forward(const Tensor& x, Backend backend) const {
  return linear(swiglu(linear(x, {to_gate_, to_up_}, backend), backend), {to_output_}, backend);
}

Block::Block(const ModelConfig& config, int64_t layer, const at::Generator& generator) {
  attention_gain_ = register_parameter("input_layernorm", torch::ones(config.width));
  attention_ = register_module("self_attn", std::make_shared<Attention>(config, layer, generator));
  feed_forward_gain_ = register_parameter("post_attention_layernorm", torch::ones(config.width));
  feed_forward_ = register_module("mlp", std::make_shared<FeedForward>(config, generator));
}

Tensor Block::forward(Tensor x, const Tensor& cos_sin, const ForwardOptions& options) const {
  x = x + attention_->forward(rms_norm(x, attention_gain_, options.backend), cos_sin, options);
  return x +
         feed_forward_->forward(rms_norm(x, feed_forward_gain_, options.backend), options.backend);
}

Gpt::Gpt(const ModelConfig& config, uint64_t seed) : config_(config) {
  config.check();
  const at::Generator generator = at::detail::createCPUGenerator(seed);
  const auto random_rows = [&](int64_t rows) {
    return 0.3 * torch::randn({rows, config.width}, generator);
  };
  embeddings_ = register_parameter("embed_tokens", random_rows(config.vocab_size));
  if (config.positions == Positions::learned) {
    positions_ = register_parameter("embed_positions", random_rows(config.context));
  } else if (config.positions == Positions::sinusoidal) {
    positions_ = register_buffer("sinusoids", sinusoidal_positions(config.context, config.width));
  } else if (config.positions == Positions::rotary) {
    positions_ = register_buffer("cos_sin", rotary_cos_sin(config.context, config.head_size()));
  }
  const auto layers = register_module("layers", std::make_shared<torch::nn::Module>());
  for (int64_t layer = 0; layer < config.layers; ++layer) {
    blocks_.push_back(std::make_shared<Block>(config, layer, generator));
    layers->register_module(std::to_string(layer), blocks_.back());
  }
  final_gain_ = register_parameter("norm", torch::ones(config.width));
  // Zero, so that a new model finds every token equally likely.
  to_logits_ = register_parameter("lm_head", torch::zeros({config.vocab_size, config.width}));
}

Tensor Gpt::hidden_states(const Tensor& ids, const Tensor& embeddings,
                          const ForwardOptions& options) const {
  Tensor x = torch::embedding(embeddings, ids);  // [B, T, C]
  Tensor cos_sin;
  if (config_.positions == Positions::rotary) {
    cos_sin = positions_.narrow(0, options.past(), ids.size(1));
  } else if (config_.positions != Positions::none) {
    x = x + positions_.narrow(0, options.past(), ids.size(1));
  }
  for (const auto& block : blocks_) x = block->forward(x, cos_sin, options);
  if (options.cache != nullptr) options.cache->length += ids.size(1);
  return rms_norm(x, final_gain_, options.backend);
}

Tensor Gpt::logits(const Tensor& ids, const ForwardOptions& options) const {
  return linear(hidden_states(ids, embeddings_, options), {to_logits_}, options.backend);
}

Tensor Gpt::last_logits(const Tensor& ids, const ForwardOptions& options) const {
  return linear(hidden_states(ids, embeddings_, options).select(1, -1), {to_logits_},
                options.backend);
}

Loss Gpt::loss(const Tensor& ids, const Tensor& targets, const ForwardOptions& options) const {
  return loss(ids, targets, embeddings(), options);
}

Loss Gpt::loss(const Tensor& ids, const Tensor& targets, const EmbeddingMatrices& used,
               const ForwardOptions& options) const {
  return cross_entropy(hidden_states(ids, used.input, options), used.output, targets,
                       options.backend, used.logit_bias);
}

}  // namespace intibah
