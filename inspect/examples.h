#pragma once

#include "inspect/agreement.h"
#include "inspect/words.h"

// The sentences that a live page offers.
namespace intibah {

struct LiveExample {
  std::string text, word, rival;
  HeadId head;  // The one that the choice depends on most.
};

// First the cat and the garden, if the model knows their words. Then a few everyday sentences, or
// cases of `agreement`, in which the verdict is right and names the noun alone.
std::vector<LiveExample> live_examples(const Model& model, const AgreementReport& agreement,
                                       const std::optional<WordCounts>& counts);

}  // namespace intibah
