#pragma once

#include "train/embeddings.h"

namespace intibah {

struct StepSettings {
  int64_t batch_size = 16;  // The most sequences in memory at once.
  int64_t accumulate = 1;   // Batches in a step (gradient accumulation).
  double dropout = 0;
  double clip = 1;  // The largest norm of all gradients together; 0 for no limit.
  int64_t seed = 1;
  OptimizerSettings optimizer;
  EmbeddingSettings embeddings;

  int64_t sequences() const { return batch_size * accumulate; }
};

// Takes one training step at a time. It knows nothing of files or time.
class Trainer {
 public:
  Trainer(const Gpt& model, const StepSettings& settings, const Vocabulary& vocabulary,
          Backend backend, Ranks ranks = {});
  Trainer(const Trainer&) = delete;
  Trainer& operator=(const Trainer&) = delete;
  ~Trainer() { model_.embeddings(); }  // The model takes what it has not yet needed.

  // Learns from `sequences`, [B, T + 1], at `lr_scale` times the peak learning rates. `step` counts
  // from 0. Returns the loss. If that or a gradient is not finite, it throws before the update.
  double step(const Tensor& sequences, int64_t step, double lr_scale);

  // What a checkpoint needs beside the model. These are the live tensors, so loading into them
  // restores the state. All MPI processes (ranks) must call it.
  NamedTensors state();

  const Gpt& model() const { return model_; }
  const StepSettings& settings() const { return settings_; }
  Backend backend() const { return backend_; }
  const Ranks& ranks() const { return ranks_; }

 private:
  void require_gradients(const Tensors& gradients) const;

  const Gpt& model_;
  StepSettings settings_;
  Backend backend_;
  Ranks ranks_;
  Optimizer optimizer_;          // Updates all weights but the embeddings.
  EmbeddingTrainer embeddings_;  // Updates those.
};

}  // namespace intibah
