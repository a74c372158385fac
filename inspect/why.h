#pragma once

#include "inspect/labels.h"
#include "model/model.h"

// Why a model goes on with one word and not another, found by switching things off.
// pages/why.js does the same in the live page.
namespace intibah {

// What stands in for a word, to find what it does. Each is [C], in the space of input embeddings.
struct StandIns {
  explicit StandIns(const Model& model);

  bool has_gender_axis() const { return gender_axis.any().item<bool>(); }
  // Mirrors each row in the plane between masculine and feminine pieces.
  Tensor with_other_gender(const Tensor& rows) const;

  Tensor average;  // Of the commonest pieces.
  // The direction from pieces such as جديد to those such as جديدة, and the point halfway. With no
  // such pieces, both are zero.
  Tensor gender_axis, gender_middle;
};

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
  // A weighted mean of three margins: with the word hidden, with the average embedding in its
  // place, and with its gender turned. Hiding understates the last word, which needs no attention
  // to reach the prediction. The average overstates it, and understates a noun whose gender another
  // one shares. Without a gender axis, only the first two count.
  double margin_without(const Word& word, const StandIns& stand_ins) const;
  double margin_without(HeadId head) const;
  double last_word_margin() const { return margin_hiding(1, last_word_begin()); }
  double prior_margin() const;  // With no earlier words.

  const Model& model() const { return model_; }
  const Strings& names() const { return names_; }  // Of the word and any rival, as they are read.
  const std::vector<Word>& earlier_words() const { return earlier_words_; }  // Without <s>.

 private:
  size_t last_word_begin() const {
    return earlier_words_.empty() ? 1 : earlier_words_.back().begin;
  }
  Tensor embeddings_of(const TokenIds& ids) const;
  // `text` is [T, C]: the embeddings that stand for the text's tokens.
  double log_probability(const Tensor& text, const TokenIds& word, ForwardOptions options) const;
  double margin_after(const Tensor& text, const ForwardOptions& options) const;

  const Model& model_;
  TokenIds text_;
  std::vector<Word> earlier_words_;
  Strings names_;
  std::vector<TokenIds> words_;
  Tensor boundaries_;  // [V], true for the pieces that cannot go on with a word.
};

// An effect is how far the margin falls, in nats, without a word or a head.
struct Explanation {
  std::vector<double> log_probabilities;
  double margin, prior_margin, last_word_margin;
  double margin_with_all_heads;  // It differs from `margin` if the model has heads switched off.
  std::vector<double> word_effects;
  std::vector<double> head_effects;  // Layer by layer.
};

Explanation explain_choice(
    const WordChoice& choice, const std::function<void(double)>& progress = [](double) {});

}  // namespace intibah
