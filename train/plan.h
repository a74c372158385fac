#pragma once

#include "model/fast/machine.h"
#include "train/loop.h"

// Chooses what the user did not, to suit the run's length and its text.
namespace intibah {

struct Size {
  int64_t layers, width, context, batch_size;
  int64_t feed_forward = 0;
};

// The floating-point operations that a run can afford. A timed run measures the machine.
double affordable_work(const Schedule& schedule, const Machine& machine, int64_t ranks);

// The model that learns the most from that work, on a text with these tokens.
Size planned_size(double work, const TokenHeader& text);

// The `usual` batch, or a smaller one if that would leave little text only a few steps an epoch.
int64_t planned_batch_size(int64_t usual, int64_t tokens, int64_t context,
                           const Schedule& schedule);

// Heads of 32 numbers learnt as well as those of 64, and give more to look at. Wide models, on
// which they were not tried, keep the usual 64. A width that neither divides gets one head.
constexpr int64_t planned_heads(int64_t width) {
  const int64_t size = width <= 256 ? 32 : 64;
  return width % size == 0 ? width / size : 1;
}

// The share of the usual learning rate for fine-tuning. More forgets more, and learns no better.
inline constexpr double kFineTuningRate = 0.25;

// 8/3 of the width, which costs what a 4× layer without a gate does, rounded up to the multiple of
// 32 that llama.cpp's quantiser needs.
constexpr int64_t planned_feed_forward(int64_t width) { return (width * 8 / 3 + 31) / 32 * 32; }

// Count features, for a large text of which the run cannot read all.
Sharing planned_sharing(double work, int64_t tokens, const ModelConfig& model,
                        const StepSettings& step, const Schedule& schedule);

// More for a run that reads its text more often, so that it does not learn it by heart.
double planned_weight_decay(double work, int64_t tokens, const ModelConfig& model,
                            const StepSettings& step, const Schedule& schedule);

// About the most memory, in bytes, that a process takes to train on the CPU.
double training_memory(const ModelConfig& model, const StepSettings& step, Backend backend);

}  // namespace intibah
