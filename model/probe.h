#pragma once

#include "model/forward.h"

// The formulas in model/ are the truth, and people edit them. So each new model first runs a tiny
// one with the same options and fixed weights, to find what this build's formulas compute.
namespace intibah {

// A few sums of the tiny model's logits.
using Signature = std::array<double, 4>;

// To within what another processor's rounding could explain.
bool is_same_arithmetic(const Signature& first, const Signature& second);
// That of the formulas as they are published, with these positions and this kind of attention.
Signature stock_signature(const ModelConfig& config);

struct Arithmetic {
  Signature signature{};
  bool is_stock = true;
  Formulas as_written;    // Those that their fast forms no longer match.
  bool can_cache = true;  // Whether cached keys and values give what a whole pass does.
};

Arithmetic probe_arithmetic(const ModelConfig& config);

// Tells the user what differs from the stock program, once in a process.
void note_changes(const Arithmetic& arithmetic);

}  // namespace intibah
