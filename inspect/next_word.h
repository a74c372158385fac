#pragma once

#include "model/model.h"

namespace intibah {

// Whether white space, or the text's end, comes with this piece.
bool is_space_boundary(const Piece& piece);

// Finds the likeliest next word, where a word is what white space separates. That need not begin
// with the likeliest piece, so this searches every spelling that could still win (branch and
// bound).
class NextWordFinder {
 public:
  // The model must outlive this.
  explicit NextWordFinder(const Model& model);

  // `text` begins with <s>. A call is quick if its text goes on from the last call's.
  std::string likeliest_after(std::span<const TokenId> text);

 private:
  Tensor log_probabilities_after(std::span<const TokenId> ids);
  void search(const Tensor& next, const Tensor& ruled_out, double log_probability);

  const Model& model_;
  Tensor boundaries_, spaceless_;  // [V]: is_space_boundary(), and all that begin with no space.
  KvCache cache_;
  TokenIds cached_;  // The tokens whose keys and values the cache holds.
  TokenIds word_, best_word_;
  double best_ = 0;  // The log-probability of best_word_.
};

}  // namespace intibah
