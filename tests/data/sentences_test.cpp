#include "data/sentences.h"

#include <absl/strings/str_split.h>

#include <set>

#include "data/read/read.h"
#include "tests/scratch.h"

namespace intibah {
namespace {

int index_of(const SentenceGrammar& grammar, std::string_view word) {
  return std::ranges::find(grammar.nouns(), word, &Noun::word) - grammar.nouns().begin();
}

// All that a rule gives for these two nouns, in many draws.
std::set<std::string> all_of(const std::string& rule, std::string_view a, std::string_view b) {
  static const SentenceGrammar grammar("everyday");
  Dice dice(1);
  std::set<std::string> found;
  for (int n = 0; n < 400; ++n)
    found.insert(
        grammar.write(rule, dice, {{"a", index_of(grammar, a)}, {"b", index_of(grammar, b)}}));
  return found;
}

TEST(Sentences, WordsAgreeWithTheirOwnNounAndSuitIt) {
  using testing::Contains, testing::HasSubstr, testing::Not;
  const auto endings = all_of("pronoun for either", "القطة", "البستان");
  EXPECT_THAT(endings, testing::IsSupersetOf({"وهي تموء", "وهو مزهر"}));
  EXPECT_THAT(endings, Not(Contains(testing::AnyOf(HasSubstr("نبح"), HasSubstr("وهو ي")))));
  EXPECT_THAT(all_of("who", "الكتب", "البيت"), testing::ElementsAre("التي"));
  EXPECT_THAT(all_of("who", "الأولاد", "البيت"), testing::ElementsAre("الذين"));
}

TEST(Sentences, AVerbBeforeItsSubjectIsSingularAndSuffixesJoinTheirWords) {
  const auto actions = all_of("action", "الأولاد", "المدرسة");
  EXPECT_THAT(actions,
              testing::IsSupersetOf({"ذهب الأولاد إلى المدرسة", "الأولاد ذهبوا إلى المدرسة"}));
  EXPECT_THAT(actions, testing::Contains(testing::HasSubstr("مدرستي")));
  EXPECT_THAT(all_of("relative", "الكرسي", "الولد"), testing::Contains("الذي جلس عليه الولد"));
  EXPECT_THAT(all_of("relative", "القلم", "الولد"), testing::Contains("الذي اشتراه الولد"));
}

TEST(Sentences, AreVariedAndHoldNoMarkupAndRepeatByTheirSeed) {
  const SentenceGrammar grammar("everyday");
  Dice dice(7), again(7);
  std::set<std::string> all;
  for (int n = 0; n < 2000; ++n) {
    const std::string sentence = grammar.write("sentence", dice);
    EXPECT_EQ(sentence, grammar.write("sentence", again));
    EXPECT_EQ(sentence.find_first_of("{}<>/|"), std::string::npos) << sentence;
    EXPECT_EQ(sentence.find("ـ"), std::string::npos) << sentence;
    all.insert(sentence);
  }
  EXPECT_GT(all.size(), 1980);
}

Strings words_in(const std::string& sentence) { return absl::StrSplit(sentence, ' '); }

// A pair's good and bad sentences, from the first word in which they differ.
std::pair<Strings, Strings> from_the_form(const MinimalPair& pair) {
  const Strings good = words_in(pair.good), bad = words_in(pair.bad);
  const auto [form, rival] = std::ranges::mismatch(good, bad);
  return {{form, good.end()}, {rival, bad.end()}};
}

// Each ending is right in one pair of a couple and wrong in the other. So a model that ignores what
// comes before the form gets exactly one of the two.
TEST(BuiltInPairs, NothingAfterTheFormGivesTheAnswerAway) {
  const std::vector<MinimalPair> pairs = read_pairs({kBuiltInPairs});
  std::set<std::string> kinds;
  for (size_t n = 0; n < pairs.size(); n += 2) {
    if (pairs[n].agrees_with.empty()) continue;
    kinds.insert(pairs[n].kind);
    const auto [good, bad] = from_the_form(pairs[n]);
    EXPECT_EQ(std::pair(bad, good), from_the_form(pairs[n + 1])) << pairs[n].good;
  }
  EXPECT_EQ(kinds.size(), 9);
}

TEST(BuiltInPairs, AFreePronounsCoupleDiffersOnlyInItsTwoNounsAndThePronoun) {
  std::vector<MinimalPair> pairs = read_pairs({kBuiltInPairs});
  std::erase_if(pairs, [](const MinimalPair& pair) { return pair.kind != "free_pronoun"; });
  ASSERT_EQ(pairs.size(), 84);
  for (size_t n = 0; n < pairs.size(); n += 2) {
    const Strings first = words_in(pairs[n].good), second = words_in(pairs[n + 1].bad);
    ASSERT_EQ(first.size(), second.size()) << pairs[n].good;
    Strings differing;
    for (size_t at = 0; at < first.size(); ++at) {
      if (first[at] != second[at]) differing.push_back(first[at]);
    }
    EXPECT_LE(differing.size(), 2) << pairs[n].good;
    EXPECT_THAT(differing, testing::Contains(testing::StartsWith(pairs[n].agrees_with)));
  }
}

}  // namespace
}  // namespace intibah
