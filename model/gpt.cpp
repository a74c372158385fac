#include "model/gpt.h"

#include "model/attention.h"
#include "model/operations.h"
#include "model/positions.h"

namespace intibah {

// Widens each token's vector, gates it and narrows it again.
class FeedForward : public torch::nn::Module {
 public:
  FeedForward(const ModelConfig& config, const at::Generator& generator) {
    const int64_t width = config.width, hidden = config.feed_forward;
    to_gate_ = register_parameter("gate_proj", random_matrix(hidden, width, generator));
    to_up_ = register_parameter("up_proj", random_matrix(hidden, width, generator));
    to_output_ = register_parameter("down_proj", torch::zeros({width, hidden}));
  }

  Tensor forward(const Tensor& x, Backend backend) const {
    const Tensor gate_up = linear(x, {to_gate_, to_up_}, backend);
    return linear(swiglu(gate_up, backend), {to_output_}, backend);
  }

 private:
  Tensor to_gate_, to_up_, to_output_;
};

// Tokens exchange information in attention, and each then works on it alone.
class Block : public torch::nn::Module {
 public:
  Block(const ModelConfig& config, int64_t layer, const at::Generator& generator) {
    attention_gain_ = register_parameter("input_layernorm", torch::ones(config.width));
    attention_ =
        register_module("self_attn", std::make_shared<Attention>(config, layer, generator));
    feed_forward_gain_ = register_parameter("post_attention_layernorm", torch::ones(config.width));
    feed_forward_ = register_module("mlp", std::make_shared<FeedForward>(config, generator));
  }

  Tensor forward(Tensor x, const Tensor& cos_sin, const ForwardOptions& options) const {
    const Backend backend = options.backend;
    x = x + attention_->forward(rms_norm(x, attention_gain_, backend), cos_sin, options);
    x = x + feed_forward_->forward(rms_norm(x, feed_forward_gain_, backend), backend);
    return x;
  }

 private:
  Tensor attention_gain_, feed_forward_gain_;
  std::shared_ptr<Attention> attention_;
  std::shared_ptr<FeedForward> feed_forward_;
};

Gpt::Gpt(const ModelConfig& config, uint64_t seed) : Gpt(config, seed, probe_arithmetic(config)) {}

Gpt::Gpt(const ModelConfig& config, uint64_t seed, const Arithmetic& arithmetic)
    : config_(config), arithmetic_(arithmetic) {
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

Tensor Gpt::run_blocks(Tensor x, const ForwardOptions& options) const {
  const int64_t length = x.size(1);
  Tensor cos_sin;
  if (config_.positions == Positions::rotary) {
    cos_sin = positions_.narrow(0, options.past(), length);
  } else if (config_.positions != Positions::none) {
    x = x + positions_.narrow(0, options.past(), length);
  }
  for (const auto& block : blocks_) x = block->forward(x, cos_sin, options);
  return rms_norm(x, final_gain_, options.backend);
}

Tensor Gpt::hidden_states(const Tensor& ids, const Tensor& embeddings,
                          ForwardOptions options) const {
  options.backend = own(options.backend);
  const Tensor x = torch::embedding(embeddings, ids);  // [B, T, C]
  if (options.cache == nullptr) return run_blocks(x, options);
  const Tensor states =
      arithmetic_.can_cache ? run_blocks(x, options) : run_blocks_again(x, options);
  options.cache->length += ids.size(1);
  return states;
}

Tensor Gpt::logits_of(const Tensor& states, const ForwardOptions& options) const {
  return output_logits(states, embeddings().output, own(options.backend));
}

Tensor Gpt::logits(const Tensor& ids, const ForwardOptions& options) const {
  return logits_of(hidden_states(ids, embeddings().input, options), options);
}

Tensor Gpt::last_logits(const Tensor& ids, const ForwardOptions& options) const {
  return logits_of(hidden_states(ids, embeddings().input, options).select(1, -1), options);
}

Loss Gpt::loss(const Tensor& ids, const Tensor& targets, const ForwardOptions& options) const {
  return loss(ids, targets, embeddings(), options);
}

Loss Gpt::loss(const Tensor& ids, const Tensor& targets, const EmbeddingMatrices& used,
               const ForwardOptions& options) const {
  return loss_of(hidden_states(ids, used.input, options), targets, used, options);
}

Loss Gpt::loss_of(const Tensor& states, const Tensor& targets, const EmbeddingMatrices& used,
                  const ForwardOptions& options) const {
  return cross_entropy(states, used.output, targets, own(options.backend), used.logit_bias);
}

// The rest of this file is bookkeeping, which a first reading can skip.

Backend Gpt::own(Backend backend) const {
  backend.as_written |= arithmetic_.as_written;
  backend.options = &config_.options;
  return backend;
}

// For formulas that cannot use cached keys: reads the earlier tokens again, with x after them.
Tensor Gpt::run_blocks_again(const Tensor& x, ForwardOptions options) const {
  KvCache& cache = *options.cache;
  const int64_t past = cache.length;
  cache.inputs = past == 0 ? x : torch::cat({cache.inputs.slice(1, 0, past), x}, 1);
  options.cache = nullptr;
  const Tensor states = run_blocks(cache.inputs, options);
  for (size_t layer = 0; options.trace != nullptr && layer < options.trace->size(); ++layer) {
    AttentionStages& one = (*options.trace)[layer];
    for (Tensor* rows : {&one.q, &one.scores, &one.scaled, &one.masked, &one.weights, &one.output})
      *rows = rows->slice(2, past);
  }
  return states.slice(1, past);
}

EmbeddingMatrices Gpt::embeddings() const {
  std::function<void()> write;
  if (write_embeddings_) write.swap(write_embeddings_);  // It comes back here for the matrices.
  if (write) write();
  return {embeddings_, to_logits_};
}

std::string Gpt::difference_from_standard() const {
  if (const auto& unusual = config_.options.unusual(); !unusual.empty())
    return std::format("it has --{} {}", unusual.begin()->first, unusual.begin()->second);
  if (!arithmetic_.is_stock) return "its formulas are not the stock ones";
  if (config_.positions == Positions::rotary && config_.attention == AttentionKind::full) return "";
  return std::format("it has {} positions and {} attention", name_of(config_.positions),
                     name_of(config_.attention));
}

int64_t Gpt::parameter_count() const {
  int64_t count = 0;
  for (const Tensor& weights : parameters()) count += weights.numel();
  return count;
}

}  // namespace intibah
