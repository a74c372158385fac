#pragma once

#include "train/trainer.h"

// Spreads a step's forward and backward passes over micro-batches, threads and ranks.
namespace intibah {

struct LossAndGradients {
  Tensor loss;
  Tensors gradients;  // One for each parameter.
};

// Calls `forward_and_backward` for micro-batches that together are the step's sequences, perhaps on
// several threads at once. Leaves the sum of their gradients in each parameter's grad(), on every
// rank, and returns the sum of their losses. The order of the sums is fixed, so on the CPU the same
// number of threads gives the very same result.
double accumulate_gradients(
    const Trainer& trainer, const Tensors& parameters, uint64_t dropout_seed,
    const std::function<LossAndGradients(int64_t first, int64_t count)>& forward_and_backward);

// Several workers each take their own sequences through the whole model, on one thread. A single
// worker uses all the threads for each operation.
struct WorkSplit {
  int64_t workers;
  int64_t micro_batch;   // The most sequences that a worker takes at once.
  double worker_memory;  // About how many bytes each needs on the CPU.
};

// For a rank that takes this many of the step's `sequences`.
WorkSplit split_work(const ModelConfig& config, const StepSettings& settings, Backend backend,
                     torch::Device device, int64_t sequences);

}  // namespace intibah
