#include "inspect/examples.h"

#include "inspect/verdict.h"

namespace intibah {
namespace {

constexpr size_t kMostExamples = 5;

// Is هي the cat or the garden? inspector.html has a note on this text.
std::vector<AgreementCase> cat_and_garden() {
  return {{"دخلت القطة الحديقة وهي", "تموء", "تنبح"}, {"دخلت القطة الحديقة وهي", "مزهرة", "مظلمة"}};
}

// In each, the first word is the noun.
std::vector<AgreementCase> everyday_cases() {
  return {{"الطفلة في الملعب", "تجري", "يجري", "verb", 1},
          {"باب المدرسة", "مفتوح", "مفتوحة", "owner", 1},
          {"الكتاب الذي قرأته المعلمة", "مفيد", "مفيدة", "relative", 1},
          {"الجامعة في شمال العراق", "تضم", "يضم", "verb", 1}};
}

// It opens on the head without which the likelier word's lead falls most.
LiveExample example_of(const Model& model, const AgreementCase& one) {
  const ModelConfig& config = model.gpt->config();
  const WordChoice choice(model, one.text, one.word, one.rival);
  const double direction = choice.margin(model.options) < 0 ? -1 : 1;
  std::vector<double> leads(config.layers * config.heads);
  for (int64_t n = 0; n < std::ssize(leads); ++n)
    leads[n] = direction * choice.margin_without(config.head_at(n));
  return {one.text, one.word, one.rival,
          config.head_at(std::ranges::min_element(leads) - leads.begin())};
}

bool is_clear(const Model& model, const AgreementCase& one, const StandIns& stand_ins) {
  constexpr double kClearMargin = 1;  // Nats.
  const WordChoice choice(model, one.text, one.word, one.rival);
  const double margin = choice.margin(model.options);
  if (margin < kClearMargin || choice.prior_margin() > margin / 2) return false;
  std::vector<double> effects;
  for (const Word& word : choice.earlier_words())
    effects.push_back(margin - choice.margin_without(word, stand_ins));
  return standing_out(effects, 1) == std::vector<size_t>{one.noun - 1UL};
}

}  // namespace

std::vector<LiveExample> live_examples(const Model& model, const AgreementReport& agreement,
                                       const std::optional<WordCounts>& counts) {
  const auto can_ask = [&](const AgreementCase& one) {
    const std::string all = one.text + ' ' + one.word + ' ' + one.rival;
    const bool fits = std::ssize(model.encode(all)) <= model.gpt->config().context;
    return fits && (!counts || counts->hardly_known(all).empty());
  };
  std::vector<LiveExample> examples;
  if (counts && std::ranges::all_of(cat_and_garden(), can_ask)) {
    for (const AgreementCase& one : cat_and_garden()) examples.push_back(example_of(model, one));
  }

  constexpr int kMostTries = 20;  // Of each kind, so that a poor model takes little time.
  std::map<std::string, int> tries;
  const StandIns stand_ins(model);
  std::vector<AgreementCase> cases = everyday_cases();
  cases.insert(cases.end(), agreement.cases.begin(), agreement.cases.end());
  for (const AgreementCase& one : cases) {
    if (examples.size() == kMostExamples) break;
    if (tries[one.kind] >= kMostTries || !can_ask(one)) continue;
    ++tries[one.kind];
    if (!is_clear(model, one, stand_ins)) continue;
    examples.push_back(example_of(model, one));
    tries[one.kind] = kMostTries;  // One of a kind is enough.
  }
  return examples;
}

}  // namespace intibah
