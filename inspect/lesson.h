#pragma once

#include <string>

#include "base/files.h"
#include "model/attention.h"

// Attention on matrices small enough to check by hand, and the interactive lesson.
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

// The interactive lesson. It holds a model that is small enough to show whole, which is trained
// here. The page computes its own numbers, which the browser tests hold to the program's.
std::string lesson_page();

}  // namespace intibah
