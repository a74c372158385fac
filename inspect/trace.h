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

Maps empty_maps(const ModelConfig& config, const TokenIds& ids, int64_t prompt_length);
Snapshot take_snapshot(const Gpt& model, const TokenIds& ids, const Pass& pass, int64_t step,
                       bool with_logits = false);

}  // namespace intibah
