#pragma once

#include "train/optimizer.h"

namespace intibah {

struct StepSettings {
  int64_t batch_size = 16;  // The most sequences in memory at once.
  int64_t accumulate = 1;
  double dropout = 0;
  double clip = 1;  // The largest norm of all gradients together; 0 for no limit.
  int64_t seed = 1;
  OptimizerSettings optimizer;

  int64_t sequences() const { return batch_size * accumulate; }
};

// Takes one training step at a time. It knows nothing of files or time.
class Trainer {
 public:
  Trainer(const Gpt& model, const StepSettings& settings, Backend backend, Ranks ranks = {});

  // `sequences` is this rank's share of the step's, as [B, T + 1]. Returns the whole step's loss.
  // Throws UserError if that or a gradient is not finite: on the CPU before the update, and on a
  // GPU, where looking would stall the step, after it.
  double step(const Tensor& sequences, int64_t step, double lr_scale);

  const Gpt& model() const { return model_; }
  const StepSettings& settings() const { return settings_; }
  Backend backend() const { return backend_; }
  const Ranks& ranks() const { return ranks_; }
  int64_t tokens_per_step() const { return settings_.sequences() * model_.config().context; }
  Optimizer& optimizer() { return optimizer_; }

 private:
  const Gpt& model_;
  StepSettings settings_;
  Backend backend_;
  Ranks ranks_;
  Optimizer optimizer_;
};

// About the most memory, in bytes, that a process takes to train on the CPU.
double training_memory(const ModelConfig& config, const StepSettings& settings, Backend backend);

}  // namespace intibah
