#include "inspect/grammar.h"

#include <numeric>

#include "base/terminal.h"
#include "model/score.h"

namespace intibah {

std::array<double, 2> Accuracy::interval() const {
  constexpr double kZ = 1.959964;
  const double n = pairs, centre = right + kZ * kZ / 2;
  const double reach = kZ * std::sqrt(right * (n - right) / n + kZ * kZ / 4);
  return {std::max(0.0, (centre - reach) / (n + kZ * kZ)),
          std::min(1.0, (centre + reach) / (n + kZ * kZ))};
}

PairsTest::PairsTest(std::span<const MinimalPair> pairs, const Model& model) : gpt_(*model.gpt) {
  for (const MinimalPair& pair : pairs) {
    sentences_.push_back(model.encode(pair.good));
    sentences_.push_back(model.encode(pair.bad));
    kinds_.push_back(pair.kind);
    if (!note_on_diacritics_) note_on_diacritics_ = model.note_on_diacritics(pair.good + pair.bad);
    if (sentences_.back() == sentences_.end()[-2])
      equal_pairs_.push_back(std::format("row {} of {}", pair.origin.row, pair.origin.file));
  }
}

void PairsTest::print_warnings() const {
  if (note_on_diacritics_) note_line(*note_on_diacritics_);
  if (equal_pairs_.empty()) return;
  warn("pairs left out, because the model reads their two sentences alike: {}.",
       some_of(equal_pairs_));
}

GrammarResult PairsTest::run(const ForwardOptions& options,
                             const std::function<void(double)>& progress) const {
  // In a long sentence, overlapping windows keep the changed word's context in view.
  const int64_t stride = (gpt_.config().context + 1) / 2;
  std::vector<double> sums;
  for (const std::vector<float>& each : score_each(gpt_, sentences_, stride, options, progress)) {
    sums.push_back(std::accumulate(each.begin(), each.end(), 0.0));
  }
  return tally(sums);
}

GrammarResult PairsTest::run_unigram(const TokenFile& training) const {
  // Each count starts at one, so that a piece that never came is not impossible.
  std::vector<double> counts(gpt_.config().vocab_size, 1), sums;
  for (int64_t i = 0; i < training.size(); ++i) ++counts.at(training[i]);
  const double total = training.size() + std::ssize(counts);
  for (const TokenIds& ids : sentences_) {
    double sum = 0;
    for (const TokenId id : ids) sum += std::log(counts[id] / total);
    sums.push_back(sum);
  }
  return tally(sums);
}

GrammarResult PairsTest::tally(const std::vector<double>& log_probabilities) const {
  constexpr double kRounding = 1e-4;  // Nats. A smaller lead is a tie.
  GrammarResult result{.log_probabilities = log_probabilities};
  for (size_t pair = 0; pair < kinds_.size(); ++pair) {
    const double lead = log_probabilities[2 * pair] - log_probabilities[2 * pair + 1];
    const double right = std::abs(lead) < kRounding ? 0.5 : lead > 0 ? 1 : 0;
    const bool counts = sentences_[2 * pair] != sentences_[2 * pair + 1];
    result.right.push_back(counts ? right : NAN);
    if (!counts) continue;
    for (Accuracy* accuracy : {&result.overall, &result.kinds[kinds_[pair]]}) {
      ++accuracy->pairs;
      accuracy->right += right;
    }
  }
  return result;
}

}  // namespace intibah
