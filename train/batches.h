#pragma once

#include <bit>

#include "data/tokens.h"
#include "model/score.h"

// Which text a run reads when. All of it follows from the seed, so there is no state to save.
namespace intibah {

// Where `index` lands in a random permutation of [0, count), which is computed and never stored.
inline int64_t shuffled(int64_t index, int64_t count, uint64_t seed) {
  const int bits = std::bit_width(static_cast<uint64_t>(count));
  const uint64_t mask = (uint64_t{1} << bits) - 1;
  uint64_t x = index;
  // Multiplying by an odd number and xor-shifting each permute [0, mask]. Repeating them until the
  // result is below `count` (cycle walking) permutes [0, count).
  do {
    for (int round = 0; round < 4; ++round) {
      x = (x * (mix(seed, round) | 1) + mix(seed, round + 4)) & mask;
      x ^= x >> (bits / 2 + 1);
    }
  } while (x >= static_cast<uint64_t>(count));
  return x;
}

inline int64_t sequences_per_epoch(int64_t tokens, int64_t context) {
  return (tokens + context - 1) / context;
}

// [V]: each piece's share of the tokens.
inline Tensor piece_frequencies(const TokenFile& tokens) {
  std::vector<double> counts(tokens.header().vocab_size);
  for (int64_t i = 0; i < tokens.size(); ++i) ++counts[tokens[i]];
  return torch::tensor(counts, torch::kDouble) / tokens.size();
}

// Sequences [first, end) of a run, as [B, context + 1]. Each epoch cuts the text into sequences
// from a new offset, wrapping round at its end, and visits each once, in a new order.
//
// People give a model one sentence at a time, after <s>. So a sequence moves back to the start of
// its sentence, if that is within half the context, and gets <s> in place of the token before. It
// loses as many tokens at its end as it gains, so on average an epoch still has each token once.
// After the first epoch only one in four moves, since fresh cuts are harder to learn by heart.
inline Tensor training_sequences(const TokenFile& tokens, const Tokenizer& tokenizer,
                                 int64_t context, uint64_t seed, int64_t first, int64_t end) {
  const int64_t per_epoch = sequences_per_epoch(tokens.size(), context);
  const auto token_at = [&](int64_t index) { return tokens[index % tokens.size()]; };
  const Tensor sequences = torch::empty({end - first, context + 1}, torch::kLong);
  for (int64_t sequence = first; sequence < end; ++sequence) {
    const uint64_t epoch_seed = random_seed(seed, Purpose::shuffling, sequence / per_epoch);
    const int64_t cut = tokens.size() + epoch_seed % context +
                        shuffled(sequence % per_epoch, per_epoch, epoch_seed) * context;
    const auto at_sentence = [&](int64_t index) {
      return is_sentence_break(tokenizer.piece(token_at(index)),
                               tokenizer.piece(token_at(index + 1)));
    };
    const bool may_move = sequence < per_epoch || sequence % 4 == 0;
    int64_t start = cut;
    while (may_move && start > cut - context / 2 && !at_sentence(start)) --start;
    const bool moves = may_move && at_sentence(start);
    int64_t* ids = sequences[sequence - first].data_ptr<int64_t>();
    for (int64_t i = 0; i <= context; ++i) ids[i] = token_at((moves ? start : cut) + i);
    if (moves) ids[0] = kStartToken;
  }
  return sequences;
}

}  // namespace intibah
