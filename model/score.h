#pragma once

#include <functional>
#include <span>

#include "model/gpt.h"
#include "tokenizer/tokenizer.h"

namespace intibah {

// The model reads `length` tokens from `start`, and predicts each one's successor. The first
// `skipped` predictions belong to an earlier window.
struct Window {
  int64_t start;
  int64_t length;
  int64_t skipped = 0;
};

// Windows, `stride` apart, that predict every token after the first exactly once.
std::vector<Window> scoring_windows(int64_t tokens, int64_t context, int64_t stride);

// About `most` tokens' worth of the windows that don't overlap, spread evenly over the text.
std::vector<Window> spread_windows(int64_t tokens, int64_t context, int64_t most);

using TokenAt = std::function<TokenId(int64_t index)>;

// [B, T + 1]: the windows' tokens with the last one's successor, and zeros after a short window.
Tensor read_windows(std::span<const Window> windows, const TokenAt& token_at);

// How many sequences to take through the model at once. They are few enough to stay in the caches
// of a CPU's `threads`, or to be trained on in a GPU's memory.
int64_t micro_batch_size(const ModelConfig& config, torch::Device device,
                         int64_t threads = at::get_num_threads());

// The same for a GPU with so many bytes.
int64_t gpu_micro_batch_size(const ModelConfig& config, double memory);

struct Score {
  double nats = 0;
  int64_t tokens = 0;

  double loss() const { return nats / static_cast<double>(tokens); }
};

// `progress` is called with the share of the work that is done.
Score score(const Gpt& model, std::span<const Window> windows, const TokenAt& token_at,
            const ForwardOptions& options, const std::function<void(double)>& progress = nullptr);

// For each sequence, read alone, the log-probability of every token but the first. One that is
// longer than the context is read in windows, `stride` apart. Any `logit_bias` is [V].
std::vector<std::vector<float>> score_each(const Gpt& model, std::span<const TokenIds> sequences,
                                           int64_t stride, const ForwardOptions& options,
                                           const std::function<void(double)>& progress = nullptr,
                                           const Tensor& logit_bias = {});

}  // namespace intibah
