#include "inspect/verdict.h"

#include <absl/strings/str_join.h>
#include <unicode/uchar.h>

#include "base/utf8.h"

namespace intibah {
namespace {

constexpr double kVeryUnlikely = 1e-5;

std::string odds_text(double margin) {
  const double odds = std::exp(std::abs(margin));
  if (odds > 1e6) return "over a million to 1";
  return std::format("{:.{}f} to 1", odds, odds < 9.95 ? 1 : 0);
}

std::string leaders_text(const Strings& leaders) {
  if (leaders.empty()) return "none stands out";
  return absl::StrJoin(leaders, " and ") + (leaders.size() > 1 ? " matter" : " matters") +
         " most in its favour";
}

std::string subject_text(const std::vector<HeadId>& off) {
  if (off.empty()) return "The model";
  Strings names;
  for (const HeadId head : off) names.push_back(head.name());
  return std::format("With {} off, the model", absl::StrJoin(names, " and "));
}

// The characters of `text` that are in one of Unicode's general `categories`.
std::u32string characters_in(std::string_view text, uint32_t categories) {
  std::u32string found;
  for (size_t at = 0; at < text.size();) {
    const UChar32 character = next_character(text, at);
    if ((U_GET_GC_MASK(character) & categories) != 0) found.push_back(character);
  }
  return found;
}

}  // namespace

double direction_of(const Explanation& explanation) {
  return explanation.log_probabilities.size() > 1 && explanation.margin < 0 ? -1 : 1;
}

std::vector<size_t> standing_out(std::span<const double> effects, double direction) {
  double largest = 0;
  for (const double effect : effects) largest = std::max(largest, direction * effect);
  std::vector<size_t> leaders;
  for (size_t n = 0; n < effects.size(); ++n) {
    if (direction * effects[n] > largest * 2 / 3) leaders.push_back(n);
  }
  return largest >= kLeastEffect && leaders.size() <= 2 ? leaders : std::vector<size_t>();
}

std::string margin_text(const Strings& names, double margin) {
  if (names.size() == 1) return std::format("a probability of {:.2g}", std::exp(margin));
  if (std::abs(margin) < kLeastEffect) return "a tie";
  return std::format("{} for «{}»", odds_text(margin), names[margin < 0 ? 1 : 0]);
}

std::string verdict(const WordChoice& choice, const Explanation& explanation) {
  const Model& model = choice.model();
  const std::string subject = subject_text(model.options.ablated);
  const double margin = explanation.margin, direction = direction_of(explanation);
  Strings names = choice.names();
  if (names.size() > 1 && std::abs(margin) < kLeastEffect) {
    return std::format("{} cannot tell «{}» from «{}» here: the odds are {}.", subject, names[0],
                       names[1], odds_text(margin));
  }
  if (direction < 0) std::ranges::reverse(names);
  const std::string finding =
      names.size() > 1
          ? std::format("prefers «{}» to «{}» by {}", names[0], names[1], odds_text(margin))
          : std::format("gives «{}» {}", names[0], margin_text(names, margin));

  Strings words, heads;
  for (const size_t n : standing_out(explanation.word_effects, direction))
    words.push_back(std::format("«{}»", choice.earlier_words()[n].label));
  for (const size_t n : standing_out(explanation.head_effects, direction))
    heads.push_back(model.gpt->config().head_at(n).name());
  return std::format("{} {}: of the words, {}, and of the heads, {}.", subject, finding,
                     leaders_text(words), leaders_text(heads));
}

Strings cautions(const WordChoice& choice, const Explanation& explanation) {
  const Strings& names = choice.names();
  Strings notes;
  if (names.size() == 1) return notes;
  const double lead = std::abs(explanation.margin);
  const double prior_lead = direction_of(explanation) * explanation.prior_margin;
  if (lead >= kLeastEffect && prior_lead > lead / 2 && !choice.earlier_words().empty()) {
    notes.push_back(
        std::format("Most or all of that margin is there with no earlier words, which gives {}.",
                    margin_text(names, explanation.prior_margin)));
  }
  if (std::ranges::max(explanation.log_probabilities) < std::log(kVeryUnlikely))
    notes.emplace_back("Both words are very unlikely here, so the odds between them mean little.");
  const auto differ_in = [&](uint32_t categories) {
    return characters_in(names[0], categories) != characters_in(names[1], categories);
  };
  if (differ_in(U_GC_P_MASK | U_GC_S_MASK | U_GC_Z_MASK))
    notes.emplace_back("The two differ in punctuation or spaces, which may decide the odds.");
  if (differ_in(U_GC_M_MASK))
    notes.emplace_back("The two differ in vowel marks, which may decide the odds.");
  return notes;
}

}  // namespace intibah
