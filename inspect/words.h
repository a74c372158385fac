#pragma once

#include <absl/container/flat_hash_map.h>

#include "data/tokens.h"

// How often a model's training text has each word. Here a word is a run of letters, digits and
// marks, so it has no punctuation.
namespace intibah {

class WordCounts {
 public:
  // With fewer sightings than this, a model hardly knows a word.
  static constexpr int64_t kKnownAfter = 5;

  // Counts a text that the tokenizer encoded, or 20 million tokens from all over a longer one.
  void add(const TokenFile& tokens, const Tokenizer& tokenizer);

  // These two take normalised text.
  Strings hardly_known(std::string_view text) const;
  // Of the text's words by their frequencies alone, in bits. NaN if it has none.
  double unigram_surprisal(std::string_view text) const;
  Strings known_words() const;  // The commonest first.

 private:
  int64_t count_of(const std::string& word) const {
    return counts_.contains(word) ? counts_.at(word) : 0;
  }

  absl::flat_hash_map<std::string, int64_t> counts_;
  int64_t total_ = 0;
};

}  // namespace intibah
