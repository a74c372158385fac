#include "inspect/pronouns.h"

#include "data/sentences.h"
#include "inspect/grammar.h"
#include "inspect/maps.h"

namespace intibah {
namespace {

// Its nouns are numbered (kind × 3 + form) × 4 + place. The kinds are animals, places and foods,
// and the forms feminine, masculine and dual.
const SentenceGrammar& made_up_language() {
  static const SentenceGrammar grammar("pronouns");
  return grammar;
}

int kind(int noun) { return noun / 12; }
int form(int noun) { return noun / 4 % 3; }

// A quarter of all pairs.
bool held_out(int first, int second) { return (first + second) % 4 == 0; }

PronounSentence compose(const std::vector<int>& nouns, int meant, Dice& dice) {
  SentenceGrammar::Cast cast{{"m", meant}, {"a", nouns[0]}, {"b", nouns[1]}};
  if (nouns.size() > 2) cast["c"] = nouns[2];
  const std::string text = made_up_language().write(nouns.size() > 2 ? "three" : "two", dice, cast);
  const std::string& noun = made_up_language().nouns()[meant].word;
  const size_t noun_begin = text.rfind(' ', text.find(noun));  // With its space and any و.
  return {text, noun_begin, text.find(noun) + noun.size(), text.rfind(' '), nouns};
}

// Draws sentences in which `fits(meant, other)` holds for each other noun, and `together` for every
// pair.
template <typename Fits, typename Together>
std::vector<PronounSentence> draw(int64_t count, Dice dice, Fits fits, Together together) {
  const size_t all_nouns = made_up_language().nouns().size();
  std::vector<PronounSentence> sentences;
  while (std::ssize(sentences) < count) {
    const int meant = dice.below(all_nouns);
    std::vector<int> nouns{meant};
    for (const size_t size = 2 + dice.below(2); nouns.size() < size;) {
      const int other = dice.below(all_nouns);
      const auto suits = [&](int noun) { return noun / 4 != other / 4 && together(noun, other); };
      if (fits(meant, other) && std::ranges::all_of(nouns, suits)) {
        nouns.insert(nouns.begin() + dice.below(nouns.size() + 1), other);
      }
    }
    sentences.push_back(compose(nouns, meant, dice));
  }
  return sentences;
}

}  // namespace

std::vector<PronounSentence> training_sentences(int64_t count, uint64_t seed) {
  return draw(
      count, Dice(mix(0, seed)),
      [](int a, int b) { return kind(a) == kind(b) || form(a) == form(b); }, std::not_fn(held_out));
}

std::vector<PronounSentence> test_sentences(int64_t count, Contrast contrast, uint64_t seed) {
  const auto shared = contrast == Contrast::grammar ? kind : form;
  return draw(
      count, Dice(mix(1, seed)),
      [&](int a, int b) { return shared(a) == shared(b) && held_out(a, b); },
      [](int, int) { return true; });
}

PronounSentence cat_sentence() {
  Dice dice(0);
  return compose({0, 12}, 0, dice);
}

PronounVerdict pronoun_verdict(const PronounResult& grammar, const PronounResult& meaning,
                               int64_t sentences) {
  constexpr double kClearLead = 1.5;  // Times the next head's weight.
  const auto [weights, order] = ((grammar.links + meaning.links) / 2).flatten().topk(2);
  const ModelConfig shape{.heads = grammar.links.size(1)};
  const HeadId best = shape.head_at(order[0].item<int64_t>());
  const HeadId next = shape.head_at(order[1].item<int64_t>());
  const Accuracy both{2 * sentences, (grammar.accuracy + meaning.accuracy) * sentences};
  if (both.interval()[0] <= (grammar.chance + meaning.chance) / 2)
    return {best, false,
            "The model does not beat chance, so no head is shown to help. Give it more --steps."};
  if (weights[0].item<double>() < kClearLead * weights[1].item<double>()) {
    return {
        best, false,
        std::format(
            "No one head stands out: {} puts {:.2f} of its weight on the noun, and {} puts {:.2f}.",
            best.name(), weights[0].item<double>(), next.name(), weights[1].item<double>())};
  }
  return {best, true,
          std::format("Head {} links the pronoun to its noun most strongly.", best.name())};
}

PronounResult test_pronouns(const Gpt& model, const Tokenizer& tokenizer,
                            const std::vector<PronounSentence>& sentences,
                            const ForwardOptions& options) {
  PronounResult result{.links = torch::zeros({model.config().layers, model.config().heads})};
  const double share = 1.0 / sentences.size();
  for (const PronounSentence& sentence : sentences) {
    const auto tokens_before = [&](size_t byte) {
      return 1 + std::ssize(tokenizer.encode(sentence.text.substr(0, byte)));
    };
    TokenIds ids = tokenizer.encode(sentence.text.substr(0, sentence.text.size() - 1));
    ids.insert(ids.begin(), kStartToken);
    const auto [layers, logits] = trace(model, ids, options);
    const int64_t pronoun = tokens_before(sentence.pronoun_end) - 1;
    const Tensor likeliest = logits.argmax(1).cpu();
    bool right = true;
    for (int64_t t = pronoun; t + 1 < std::ssize(ids); ++t)
      right &= likeliest[t].item<TokenId>() == ids[t + 1];
    result.accuracy += right ? share : 0;
    result.chance += share / sentence.nouns.size();
    for (int64_t layer = 0; layer < std::ssize(layers); ++layer) {
      const Tensor row = layers[layer].weights[0].select(1, pronoun).cpu();  // [H, T]
      result.links[layer] +=
          share *
          row.slice(1, tokens_before(sentence.noun_begin), tokens_before(sentence.noun_end)).sum(1);
    }
  }
  return result;
}

}  // namespace intibah
