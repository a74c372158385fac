#pragma once

#include "inspect/maps.h"
#include "model/gpt.h"

// Runs a model with the reference attention, and keeps what happened inside.
namespace intibah {

struct Trace {
  std::vector<AttentionStages> layers;  // Each as [1, H, ...].
  Tensor logits;                        // [T, V]
};

Trace trace(const Gpt& model, std::span<const TokenId> ids, Pass pass);

// The same for a text of any length, in memory that grows only as the length does. It reads a few
// queries at a time, so each part's weights are [1, H, its queries, the tokens read so far].
void trace_in_parts(const Gpt& model, std::span<const TokenId> ids, Pass pass,
                    const std::function<void(const Trace&)>& visit);

Snapshot take_snapshot(const Gpt& model, const Tokenizer& tokenizer, const TokenIds& ids,
                       const Pass& pass, int64_t step, bool with_logits = false);

}  // namespace intibah
