#pragma once

#include "data/tokens.h"
#include "train/embeddings.h"

// Counting is far quicker than training, so it can read text that a run has no time for.
namespace intibah {

// Of a longer text, this many tokens are counted, from all over it. That bounds time and memory.
inline constexpr int64_t kMostCountedTokens = 64'000'000;

// [V, kCountFeatures], in float16: each piece's count-based word vector. It tells what follows the
// piece, what precedes it, which passages it comes in, and how common it is.
Tensor count_features(const TokenFile& tokens, const Tensor& frequencies);

}  // namespace intibah
