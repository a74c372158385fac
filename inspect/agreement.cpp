#include "inspect/agreement.h"

#include "inspect/labels.h"

namespace intibah {
namespace {

// Layer by layer, the candidate word to which each head gives the most weight from the last token.
std::vector<int64_t> strongest_words(const Model& model, std::span<const TokenId> ids,
                                     std::span<const Word> candidates) {
  const torch::NoGradGuard no_autograd;
  std::vector<AttentionStages> layers;
  ForwardOptions options = model.options;
  options.trace = &layers;
  model.gpt->hidden_states(as_batch(ids, *model.gpt), model.gpt->embeddings().input, options);
  Tensors rows, sums;
  for (const AttentionStages& layer : layers) rows.push_back(layer.weights[0].select(1, -1));
  const Tensor weights = torch::cat(rows);  // [layers × H, T]
  for (const Word& word : candidates) sums.push_back(weights.slice(1, word.begin, word.end).sum(1));
  const Tensor strongest = torch::stack(sums).argmax(0).cpu();
  return {strongest.data_ptr<int64_t>(), strongest.data_ptr<int64_t>() + strongest.numel()};
}

// McNemar's test at 5%, on the cases that only one of the two gets right.
bool clearly_beats(const std::vector<bool>& first, const std::vector<bool>& second) {
  double wins = 0, losses = 0;
  for (size_t n = 0; n < first.size(); ++n) {
    if (first[n] && !second[n]) ++wins;
    if (second[n] && !first[n]) ++losses;
  }
  return wins - losses - 1 > 1.96 * std::sqrt(wins + losses);
}

}  // namespace

AgreementReport find_agreement_head(const Model& model, std::span<const MinimalPair> pairs) {
  const ModelConfig& config = model.gpt->config();
  AgreementReport report{.heads = std::vector<Accuracy>(config.layers * config.heads)};
  std::map<int64_t, int64_t> distances;
  std::vector<std::vector<bool>> hits(report.heads.size());  // For each head, case by case.
  for (const MinimalPair& pair : pairs) {
    if (pair.agrees_with.empty()) continue;
    const TokenIds ids = model.encode(pair.good);
    const std::vector<Word> good = show_tokens(ids, model.tokenizer).words;
    const std::vector<Word> bad = show_tokens(model.encode(pair.bad), model.tokenizer).words;
    const std::string marked = model.as_read(pair.agrees_with);
    const auto noun = std::ranges::find(good, marked, &Word::label);
    if (noun == good.end()) {
      throw UserError("\"{}\" has no word \"{}\" to agree with. Spell it as the sentence does.",
                      pair.good, pair.agrees_with);
    }
    const auto [form, rival] = std::ranges::mismatch(good, bad, {}, &Word::label, &Word::label);
    const bool differs = form != good.end() && rival != bad.end();
    if (!differs || form - noun < 2 || std::ssize(ids) >= config.context) continue;

    const auto before = std::span(ids).first(form->begin);
    const int64_t noun_index = noun - good.begin();
    report.cases.push_back(
        {model.tokenizer.decode(before), form->label, rival->label, pair.kind, noun_index});
    const auto strongest = strongest_words(model, before, {good.begin() + 1, form - 1});
    for (size_t head = 0; head < strongest.size(); ++head) {
      hits[head].push_back(strongest[head] + 1 == noun_index);
      ++report.heads[head].pairs;
      if (hits[head].back()) ++report.heads[head].right;
    }
    ++distances[form - noun];
  }
  if (report.cases.empty()) return report;

  const auto [distance, count] =
      *std::ranges::max_element(distances, {}, [](const auto& entry) { return entry.second; });
  report.distance = distance;
  report.at_distance = {std::ssize(report.cases), 1.0 * count};
  const int64_t best =
      std::ranges::max_element(report.heads, {}, &Accuracy::right) - report.heads.begin();
  if (report.heads[best].interval()[0] <= report.at_distance.share()) return report;
  report.leaders.push_back(config.head_at(best));
  for (int64_t head = 0; head < std::ssize(hits); ++head) {
    if (head != best && !clearly_beats(hits[best], hits[head]))
      report.leaders.push_back(config.head_at(head));
  }
  return report;
}

}  // namespace intibah
