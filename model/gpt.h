#pragma once

#include "model/attention.h"
#include "model/operations.h"

namespace intibah {

// Widens each token's vector, gates it and narrows it again.
class FeedForward : public torch::nn::Module {
 public:
  FeedForward(const ModelConfig& config, const at::Generator& generator);
  Tensor forward(const Tensor& x, Backend backend) const;

 private:
  Tensor to_gate_, to_up_, to_output_;
};

// Tokens exchange information in attention, and each then works on it alone.
class Block : public torch::nn::Module {
 public:
  Block(const ModelConfig& config, int64_t layer, const at::Generator& generator);
  Tensor forward(Tensor x, const Tensor& cos_sin, const ForwardOptions& options) const;

 private:
  Tensor attention_gain_, feed_forward_gain_;
  std::shared_ptr<Attention> attention_;
  std::shared_ptr<FeedForward> feed_forward_;
};

// The input and output embedding matrices, which have a row for each piece.
struct EmbeddingMatrices {
  Tensor input, output;
  Tensor logit_bias;  // One number for each row of `output`, or undefined.
};

// A decoder-only transformer. `ids` and `targets` are [B, T], with T within the context.
class Gpt : public torch::nn::Module {
 public:
  explicit Gpt(const ModelConfig& config, uint64_t seed = 1);

  // [B, T, C]: the last layer's output, normalised. The ids index the rows of `embeddings`.
  Tensor hidden_states(const Tensor& ids, const Tensor& embeddings,
                       const ForwardOptions& options) const;
  Tensor logits(const Tensor& ids, const ForwardOptions& options) const;       // [B, T, V]
  Tensor last_logits(const Tensor& ids, const ForwardOptions& options) const;  // [B, V]
  Loss loss(const Tensor& ids, const Tensor& targets, const ForwardOptions& options) const;
  // Training uses only some rows of the embedding matrices. The ids and targets index those rows.
  Loss loss(const Tensor& ids, const Tensor& targets, const EmbeddingMatrices& used,
            const ForwardOptions& options) const;

  EmbeddingMatrices embeddings() const { return {embeddings_, to_logits_}; }
  const ModelConfig& config() const { return config_; }
  torch::Device device() const { return embeddings_.device(); }

 private:
  ModelConfig config_;
  Tensor embeddings_, to_logits_;  // [V, C]
  Tensor positions_;               // [context, D] of cosines and sines, or [context, C] to add.
  std::vector<std::shared_ptr<Block>> blocks_;
  Tensor final_gain_;
};

}  // namespace intibah
