#pragma once

#include "data/read/read.h"
#include "data/tokens.h"
#include "model/model.h"

// Minimal pairs: does a model find the grammatical sentence likelier than its twin?
namespace intibah {

struct Accuracy {
  int64_t pairs = 0;
  double right = 0;  // A tie counts half.

  double share() const { return right / static_cast<double>(pairs); }
  std::array<double, 2> interval() const;  // Wilson's, at 95%.
};

struct GrammarResult {
  Accuracy overall;
  std::map<std::string, Accuracy> kinds;
  std::vector<double> log_probabilities;  // Good, bad, good, bad...
  std::vector<double> right;              // For each pair 1, 0 or a half, or NaN if it is left out.
};

class PairsTest {
 public:
  // The model must outlive this.
  PairsTest(std::span<const MinimalPair> pairs, const Model& model);

  // The places of the pairs whose two sentences the model reads alike. They are left out.
  const Strings& equal_pairs() const { return equal_pairs_; }
  // Of those, and of diacritics that the model may not know.
  void print_warnings() const;

  // By each sentence's summed log-probability, from the start token.
  GrammarResult run(const ForwardOptions& options,
                    const std::function<void(double)>& progress = nullptr) const;
  // The same for a model that knows only how common each piece is in `training`.
  GrammarResult run_unigram(const TokenFile& training) const;

 private:
  GrammarResult tally(const std::vector<double>& log_probabilities) const;

  const Gpt& gpt_;
  Strings kinds_, equal_pairs_;
  std::optional<std::string> note_on_diacritics_;
  std::vector<TokenIds> sentences_;  // Good, bad, good, bad...
};

}  // namespace intibah
