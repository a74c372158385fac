#include "inspect/agreement.h"

#include "inspect/why.h"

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

}  // namespace

AgreementReport find_agreement_head(const Model& model, std::span<const MinimalPair> pairs) {
  const ModelConfig& config = model.gpt->config();
  AgreementReport report{.heads = std::vector<Accuracy>(config.layers * config.heads)};
  std::map<int64_t, int64_t> distances;
  for (const MinimalPair& pair : pairs) {
    if (pair.agrees_with.empty()) continue;
    const TokenIds ids = model.encode(pair.good);
    const std::vector<Word> good = show_tokens(ids, model.tokenizer).words;
    const std::vector<Word> bad = show_tokens(model.encode(pair.bad), model.tokenizer).words;
    const std::string marked = model.tokenizer.normalize(pair.agrees_with);
    const auto noun = std::ranges::find(good, marked, &Word::label);
    if (noun == good.end()) {
      throw UserError("\"{}\" has no word \"{}\" to agree with. Spell it as the sentence does.",
                      pair.good, pair.agrees_with);
    }
    const auto [form, rival] = std::ranges::mismatch(good, bad, {}, &Word::label, &Word::label);
    const bool differs = form != good.end() && rival != bad.end();
    if (!differs || form - noun < 2 || std::ssize(ids) >= config.context) continue;

    const auto before = std::span(ids).first(form->begin);
    AgreementCase one{model.tokenizer.decode(before), form->label, rival->label, pair.kind,
                      noun - good.begin()};
    for (const int64_t word : strongest_words(model, before, {good.begin() + 1, form - 1})) {
      Accuracy& head = report.heads[one.head_looks.size()];
      one.head_looks.push_back(word + 1 == one.noun);
      head = {head.pairs + 1, head.right + (one.head_looks.back() ? 1 : 0)};
    }
    report.cases.push_back(std::move(one));
    ++distances[form - noun];
  }
  if (report.cases.empty()) return report;

  const auto [distance, count] =
      *std::ranges::max_element(distances, {}, [](const auto& entry) { return entry.second; });
  report.distance = distance;
  report.at_distance = {std::ssize(report.cases), 1.0 * count};
  const int64_t best =
      std::ranges::max_element(report.heads, {}, &Accuracy::right) - report.heads.begin();
  if (report.heads[best].interval()[0] > report.at_distance.share())
    report.best = {best / config.heads, best % config.heads};
  return report;
}

std::vector<AgreementCase> clear_cases(const Model& model, const AgreementReport& report) {
  constexpr double kClearMargin = 1;  // Nats.
  constexpr int kMostTries = 20;      // Of each kind, so that a poor model takes little time.
  const int64_t head =
      report.best ? report.best->layer * model.gpt->config().heads + report.best->head : -1;
  std::multimap<double, AgreementCase, std::greater<>> by_effect;
  std::map<std::string, int> tries;
  for (const AgreementCase& one : report.cases) {
    if ((head >= 0 && !one.head_looks[head]) || tries[one.kind]++ >= kMostTries) continue;
    const WordChoice choice(model, one.text, one.word, one.rival);
    const double margin = choice.margin(model.options);
    if (margin < kClearMargin || choice.last_word_margin() > margin / 2) continue;
    std::vector<double> effects;
    for (const Word& word : choice.earlier_words())
      effects.push_back(margin - choice.margin_hiding(word.begin, word.end));
    if (standing_out(effects, 1) != std::vector<size_t>{one.noun - 1UL}) continue;
    // What هو or هي refers to is the question that a class comes with, so it goes first.
    by_effect.emplace(one.kind == "free_pronoun" ? INFINITY : effects[one.noun - 1], one);
    tries[one.kind] = kMostTries;
  }
  std::vector<AgreementCase> clear;
  for (const auto& [effect, one] : by_effect) clear.push_back(one);
  return clear;
}

}  // namespace intibah
