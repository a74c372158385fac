#include "inspect/pronouns.h"

#include "inspect/maps.h"

namespace intibah {
namespace {

struct Noun {
  std::string_view name, word;
};

// Numbered (kind × 3 + form) × 4 + place. The kinds are animals, places and foods.
constexpr std::array<Noun, 36> kNouns{{
    {"القطة", "تموء"},      {"البقرة", "تخور"},      {"الحمامة", "تهدل"},    {"النحلة", "تطن"},
    {"الكلب", "ينبح"},      {"الأسد", "يزأر"},       {"الحصان", "يصهل"},     {"الديك", "يصيح"},
    {"الذئبان", "يعويان"},  {"العصفوران", "يغردان"}, {"الحماران", "ينهقان"}, {"الغرابان", "ينعقان"},
    {"الحديقة", "مزهرة"},   {"المكتبة", "هادئة"},    {"المغارة", "مظلمة"},   {"الغابة", "كثيفة"},
    {"القصر", "فخم"},       {"الملعب", "واسع"},      {"المطعم", "مزدحم"},    {"الكوخ", "قديم"},
    {"البرجان", "عاليان"},  {"النفقان", "طويلان"},   {"المخزنان", "فارغان"}, {"الممران", "ضيقان"},
    {"التفاحة", "حلوة"},    {"الليمونة", "حامضة"},   {"القهوة", "مرة"},      {"الشوربة", "ساخنة"},
    {"الجبن", "مالح"},      {"الفلفل", "حار"},       {"العصير", "بارد"},     {"اللحم", "مشوي"},
    {"الرغيفان", "طازجان"}, {"الطبقان", "لذيذان"},   {"الشرابان", "منعشان"}, {"الحساءان", "دسمان"},
}};
constexpr std::array<std::string_view, 3> kPronouns{"هي", "هو", "هما"};
constexpr std::array<std::string_view, 3> kCues{"أسمع صوتا", "أدخل المكان", "أتذوق قليلا"};
constexpr std::array<std::string_view, 4> kOpenings{"أمامي", "هنا", "هناك", "بقربي"};

int kind(int noun) { return noun / 12; }
int form(int noun) { return noun / 4 % 3; }

// A quarter of all pairs.
bool held_out(int first, int second) { return (first + second) % 4 == 0; }

PronounSentence compose(const std::vector<int>& nouns, int meant, std::string_view opening) {
  PronounSentence out{.text = std::string(opening), .nouns = nouns};
  for (const int noun : nouns) {
    if (noun == meant) out.noun_begin = out.text.size();
    out.text.append(noun == nouns[0] ? " " : " و").append(kNouns[noun].name);
    if (noun == meant) out.noun_end = out.text.size();
  }
  out.text += std::format(". {}: {}", kCues[kind(meant)], kPronouns[form(meant)]);
  out.pronoun_end = out.text.size();
  out.text += std::format(" {}.", kNouns[meant].word);
  return out;
}

// Draws sentences in which `fits(meant, other)` holds for each other noun, and `together` for every
// pair.
template <typename Fits, typename Together>
std::vector<PronounSentence> draw(int64_t count, uint64_t state, Fits fits, Together together) {
  const auto below = [&](size_t bound) {
    return static_cast<int>((state = mix(state, 0)) % bound);
  };
  std::vector<PronounSentence> sentences;
  while (std::ssize(sentences) < count) {
    const int meant = below(kNouns.size());
    std::vector<int> nouns{meant};
    for (const size_t size = 2 + below(2); nouns.size() < size;) {
      const int other = below(kNouns.size());
      const auto suits = [&](int noun) { return noun / 4 != other / 4 && together(noun, other); };
      if (fits(meant, other) && std::ranges::all_of(nouns, suits)) {
        nouns.insert(nouns.begin() + below(nouns.size() + 1), other);
      }
    }
    sentences.push_back(compose(nouns, meant, kOpenings[below(kOpenings.size())]));
  }
  return sentences;
}

}  // namespace

std::vector<PronounSentence> training_sentences(int64_t count, uint64_t seed) {
  return draw(
      count, mix(0, seed), [](int a, int b) { return kind(a) == kind(b) || form(a) == form(b); },
      std::not_fn(held_out));
}

std::vector<PronounSentence> test_sentences(int64_t count, Contrast contrast, uint64_t seed) {
  const auto shared = contrast == Contrast::grammar ? kind : form;
  return draw(
      count, mix(1, seed), [&](int a, int b) { return shared(a) == shared(b) && held_out(a, b); },
      [](int, int) { return true; });
}

PronounSentence cat_sentence() { return compose({0, 12}, 0, kOpenings[0]); }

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
