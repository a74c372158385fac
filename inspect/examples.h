#pragma once

#include "base/files.h"
#include "model/attention.h"

// Attention on matrices small enough to check by hand, computed by the model's own function.
namespace intibah {

struct Example {
  std::string name;
  Tensor q, k, v;
  AttentionRule rule;
};

// A without the mask and with it; B, and B with the pronoun moved toward its noun.
std::vector<Example> worked_examples();

// From {"q": [[...]], "k": ..., "v": ...}, with optional "causal" and "scale". Throws UserError.
Example read_example(const fs::path& path);

std::string examples_text(const std::vector<Example>& examples);
std::string examples_json(const std::vector<Example>& examples);

}  // namespace intibah
