#pragma once

#include "model/model.h"

namespace intibah {

// A word is what white space separates, so it includes its punctuation.
struct WordSurprisal {
  std::string word;
  double bits;
  std::string expected;  // The likeliest word in its place.
};

struct ScoredDocument {
  std::vector<float> log_probabilities;  // Of each token after <s>.
  std::vector<WordSurprisal> words;
};

// Scores each document alone, as score_each() does, and each of its words.
std::vector<ScoredDocument> score_words(const Model& model, std::vector<TokenIds> documents,
                                        int64_t stride);

}  // namespace intibah
