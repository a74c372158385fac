#pragma once

#include "model/gpt.h"
#include "tokenizer/tokenizer.h"

// The pronoun experiment. A sentence names two or three nouns, gives a cue and says a pronoun, and
// the next word is the one that goes with the noun meant:
//
//   أمامي القطة والحديقة. أسمع صوتا: هي تموء.     Before me are the cat and the garden. I hear a
//                                                 sound: she is meowing.
namespace intibah {

// What tells the noun meant from the others: its gender or number, or only the cue's meaning.
enum class Contrast : uint8_t { grammar, meaning };

struct PronounSentence {
  std::string text;
  size_t noun_begin = 0, noun_end = 0;  // In bytes.
  size_t pronoun_end = 0;
  std::vector<int> nouns;  // Numbered, in their order.
};

// No training sentence holds a pair of nouns that a test sentence sets against each other.
std::vector<PronounSentence> training_sentences(int64_t count, uint64_t seed);
std::vector<PronounSentence> test_sentences(int64_t count, Contrast contrast, uint64_t seed);
// The cat and the garden, a pair that training never sees.
PronounSentence cat_sentence();

struct PronounResult {
  double accuracy = 0;  // Of the likeliest continuation, out of the whole vocabulary.
  double chance = 0;    // Of taking any of the sentence's nouns.
  Tensor links;         // [layer, head]: the pronoun's mean weight on its noun.
};

// What the results show of the head with the most weight on the noun.
struct PronounVerdict {
  HeadId head;
  bool is_clear;  // The model beats chance, and no other head comes near that weight.
  std::string text;
};

// Each result is of so many `sentences`.
PronounVerdict pronoun_verdict(const PronounResult& grammar, const PronounResult& meaning,
                               int64_t sentences);

PronounResult test_pronouns(const Gpt& model, const Tokenizer& tokenizer,
                            const std::vector<PronounSentence>& sentences,
                            const ForwardOptions& options);

}  // namespace intibah
