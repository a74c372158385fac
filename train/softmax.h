#pragma once

#include "base/hash.h"
#include "model/tensor.h"

// The sampled softmax: a step scores only its own targets, and a few other pieces drawn at random.
namespace intibah {

// A step's targets are most of what the model needs to compare with, so 512 learn no more.
inline constexpr int64_t kDrawnPieces = 128;

// The pieces that a step scores, ascending.
inline Tensor sampled_pieces(const Tensor& targets, int64_t vocab_size, uint64_t seed) {
  const Tensor chosen =
      torch::zeros({vocab_size}, torch::kBool).index_fill_(0, targets.flatten(), true);
  for (int64_t draw = 0; draw < kDrawnPieces; ++draw)
    chosen.data_ptr<bool>()[mix(seed, draw) % vocab_size] = true;
  return chosen.nonzero().squeeze(1);
}

// [V]: minus the log of each piece's chance of being scored in a step of `tokens` targets, given
// its share of the text. With this added to its logit, a piece also stands in for those like it
// that were left out, and the model learns the logits of the full softmax.
inline Tensor sampling_bias(const Tensor& shares, int64_t tokens) {
  const double never_drawn = std::pow(1 - 1.0 / shares.numel(), kDrawnPieces);
  return -(1 - (1 - shares.to(torch::kDouble)).pow(tokens) * never_drawn).log().to(torch::kFloat);
}

}  // namespace intibah
