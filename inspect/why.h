#pragma once

#include "inspect/labels.h"
#include "model/model.h"

// Why a model goes on with one word and not another, found by switching things off.
// pages/why.js does the same in the live page.
namespace intibah {

// A word that may come after a text, and perhaps a rival for its place.
class WordChoice {
 public:
  // The model must outlive this. Throws UserError for a word that is none, or too long a text.
  WordChoice(const Model& model, std::string_view text, std::string_view word,
             const std::optional<std::string>& rival);

  // Of the word, and then of any rival.
  std::vector<double> log_probabilities(const ForwardOptions& options) const;
  // log P(word) − log P(rival), or log P(word) with no rival.
  double margin(const ForwardOptions& options) const;
  // The margin when the text's last word, and what follows it, may not attend to tokens [begin,
  // end). Hiding them from every word named a form's noun less often.
  double margin_hiding(size_t begin, size_t end) const;
  // The margin with every word but the last hidden. The last needs no attention to reach the
  // prediction, so hiding it understates its part.
  double last_word_margin() const { return margin_hiding(1, last_word_begin()); }

  const Model& model() const { return model_; }
  const Strings& names() const { return names_; }  // Of the word and any rival, normalised.
  const std::vector<Word>& earlier_words() const { return earlier_words_; }  // Without <s>.

 private:
  size_t last_word_begin() const {
    return earlier_words_.empty() ? 1 : earlier_words_.back().begin;
  }
  double log_probability(const TokenIds& word, ForwardOptions options) const;

  const Model& model_;
  TokenIds text_;
  std::vector<Word> earlier_words_;
  Strings names_;
  std::vector<TokenIds> words_;
  Tensor boundaries_;  // [V], true for the pieces that cannot go on with a word.
};

// An effect is how far the margin falls, in nats, when a word is hidden or a head is switched off.
struct Explanation {
  std::vector<double> log_probabilities;
  double margin, last_word_margin;
  std::vector<double> word_effects;
  std::vector<double> head_effects;  // Layer by layer.
};

Explanation explain_choice(const WordChoice& choice, const std::function<void(double)>& progress);

// The indices of the one or two effects that stand out in `direction`, which is 1 or −1, if any do.
std::vector<size_t> standing_out(std::span<const double> effects, double direction);

// One sentence on what the model chose, and which words and heads matter most to that.
std::string verdict(const WordChoice& choice, const Explanation& explanation);

}  // namespace intibah
