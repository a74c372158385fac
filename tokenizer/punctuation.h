#pragma once

#include "tokenizer/normalize.h"

// Much Arabic is typed with a space before a full stop and none after it. This step of normalize()
// puts each such sign after its word, with a space after it.
namespace intibah {

std::string tidy_punctuation(std::string_view text);

// The same, as rules for normalizer_rules().
void add_punctuation_rules(std::vector<Replacement>& rules);

}  // namespace intibah
