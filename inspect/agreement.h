#pragma once

#include "inspect/grammar.h"

// Which head looks at the word that a form agrees with, in minimal pairs that mark that word.
namespace intibah {

// A minimal pair, cut before the word in which its sentences differ.
struct AgreementCase {
  std::string text, word, rival, kind;
  int64_t noun;  // Among the text's words, of which <s> is the first.
};

// The query is the last token before the form. Its own word is no candidate, and nor is <s>, so
// pairs whose noun is that word are left out.
struct AgreementReport {
  std::vector<AgreementCase> cases;
  std::vector<Accuracy> heads;  // Layer by layer.
  int64_t distance = 0;         // The rule "so many words back" that does best,
  Accuracy at_distance;         // and how it does.
  // The best head, if its whole 95% interval is above that rule's score, and then those that it
  // does not clearly beat.
  std::vector<HeadId> leaders;
};

// Throws UserError if a pair marks a word that its good sentence lacks.
AgreementReport find_agreement_head(const Model& model, std::span<const MinimalPair> pairs);

}  // namespace intibah
