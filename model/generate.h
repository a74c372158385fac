#pragma once

#include <functional>
#include <span>

#include "model/gpt.h"
#include "tokenizer/tokenizer.h"

namespace intibah {

struct SamplingSettings {
  int64_t max_tokens = 500;
  int64_t enough_tokens = INT64_MAX;  // After so many, draw_sample() ends with the sentence.
  // These act in this order, as in transformers.
  double repeat_penalty = 0;  // Weakens the logits of tokens within the context. See penalty().
  double temperature = 0.8;   // 0 takes the likeliest token.
  int64_t top_k = 0;          // Keeps the k likeliest; 0 keeps all.
  double top_p = 1;           // Keeps the fewest that hold this share of the probability.
  double min_p = 0.02;        // Keeps those with this share of the likeliest one's probability.
  int64_t seed = 1;
  bool ignore_end = false;  // Goes on after <s>, into a new document.

  // Unless one is chosen, it is enough to keep a small model out of loops, or none when greedy.
  double penalty() const {
    if (repeat_penalty > 0) return repeat_penalty;
    return temperature == 0 ? 1 : 1.2;
  }
  // How far below the best logit another can still count. Top-p needs them all: -log(0) is ∞.
  double reach() const {
    return temperature == 0 ? 0 : temperature * -std::log(top_p < 1 ? 0 : min_p);
  }
};

// Draws the next token. `draw` is uniform in [0, 1). The logits are overwritten.
TokenId choose_token(std::span<float> logits, std::span<const TokenId> recent,
                     const SamplingSettings& settings, double draw);

struct Prompt {
  TokenIds ids;           // Not empty.
  TokenIds banned_first;  // The first new token is none of these.
};

// Continues the prompt, and returns the new tokens without a closing <s>.
// The model sees the prompt's last tokens, and drops the older half of its context whenever that
// fills. `goes_on` is called with each new token, and ends the sample by returning false.
TokenIds generate(const Gpt& model, const Prompt& prompt, const SamplingSettings& settings,
                  ForwardOptions options, const std::function<bool(TokenId)>& goes_on = nullptr);

// [1, T], on the model's device.
Tensor as_batch(std::span<const TokenId> ids, const Gpt& model);

}  // namespace intibah
