#pragma once

#include "model/probe.h"

namespace intibah {

class Block;

// The input and output embedding matrices, which have a row for each piece.
struct EmbeddingMatrices {
  Tensor input, output;
  Tensor logit_bias;  // One number for each row of `output`, or undefined.
};

// A decoder-only transformer. `ids` and `targets` are [B, T], with T within the context.
class Gpt : public torch::nn::Module {
 public:
  explicit Gpt(const ModelConfig& config, uint64_t seed = 1);
  // With what a probe has found already.
  Gpt(const ModelConfig& config, uint64_t seed, const Arithmetic& arithmetic);

  // [B, T, C]: the last layer's output, normalised. The ids index the rows of `embeddings`.
  Tensor hidden_states(const Tensor& ids, const Tensor& embeddings, ForwardOptions options) const;
  // From hidden states, [..., C], to logits, [..., V].
  Tensor logits_of(const Tensor& states, const ForwardOptions& options) const;
  Tensor logits(const Tensor& ids, const ForwardOptions& options) const;       // [B, T, V]
  Tensor last_logits(const Tensor& ids, const ForwardOptions& options) const;  // [B, V]
  Loss loss(const Tensor& ids, const Tensor& targets, const ForwardOptions& options) const;
  // Training uses only some rows of the embedding matrices. The ids and targets index those rows.
  Loss loss(const Tensor& ids, const Tensor& targets, const EmbeddingMatrices& used,
            const ForwardOptions& options) const;
  Loss loss_of(const Tensor& states, const Tensor& targets, const EmbeddingMatrices& used,
               const ForwardOptions& options) const;

  EmbeddingMatrices embeddings() const;
  // Training keeps the embeddings in another form, which is slow to copy here. So it leaves a
  // function that does, and that is called when they are next needed.
  void defer_embeddings(std::function<void()> write) const { write_embeddings_ = std::move(write); }

  const Arithmetic& arithmetic() const { return arithmetic_; }
  // Why Qwen3ForCausalLM, in transformers and llama.cpp, computes another function, or else "".
  std::string difference_from_standard() const;
  bool is_standard() const { return difference_from_standard().empty(); }
  int64_t parameter_count() const;
  const ModelConfig& config() const { return config_; }
  torch::Device device() const { return embeddings_.device(); }

 private:
  Backend own(Backend backend) const;
  Tensor run_blocks(Tensor x, const ForwardOptions& options) const;
  Tensor run_blocks_again(const Tensor& x, ForwardOptions options) const;

  ModelConfig config_;
  Arithmetic arithmetic_;
  mutable std::function<void()> write_embeddings_;
  Tensor embeddings_, to_logits_;  // [V, C]
  Tensor positions_;               // [context, D] of cosines and sines, or [context, C] to add.
  std::vector<std::shared_ptr<Block>> blocks_;
  Tensor final_gain_;
};

}  // namespace intibah
