#include <set>

#include "inspect/heads.h"
#include "inspect/maps.h"
#include "inspect/pronouns.h"
#include "tests/scratch.h"
#include "tests/tensors.h"

namespace intibah {
namespace {

// The scores of a head that puts all of each query's weight on one key, in the text a b c a b c.
std::vector<double> scores_of(const std::vector<int64_t>& keys) {
  Patterns patterns;
  const Tensor weights = torch::one_hot(torch::tensor(keys), 6).to(torch::kFloat);
  const Tensor ids = torch::tensor({4, 5, 6, 4, 5, 6});
  patterns.add(weights.slice(0, 0, 4).slice(1, 0, 4), ids.slice(0, 0, 4));  // In two parts.
  patterns.add(weights.slice(0, 4), ids);
  std::vector<double> scores;
  for (const auto& [name, mean] : patterns.means()) scores.push_back(mean);
  return scores;
}

TEST(Heads, EachPureHabitScoresOne) {
  using testing::ElementsAre;
  EXPECT_THAT(scores_of({0, 0, 1, 2, 3, 4}), ElementsAre(1, 0.2, 0, 0, 0, 1));
  EXPECT_THAT(scores_of({0, 0, 0, 0, 0, 0}), ElementsAre(0.2, 1, 1.0 / 3, 0, 0, 3));
  EXPECT_THAT(scores_of({0, 1, 2, 0, 1, 2}), ElementsAre(0, 0.2, 1, 0, 0, 1.8));
  EXPECT_THAT(scores_of({0, 1, 2, 1, 2, 3}), ElementsAre(0, 0, 0, 1, 0, 1.2));
  Patterns even;
  even.add(torch::tensor({{1.0, 0.0}, {0.5, 0.5}}), torch::tensor({4, 5}));
  EXPECT_NEAR(even.means()[4].second, std::log(2), 1e-6);
}

TEST(Heads, OnlyAHeadThatWritesNothingCostsNothing) {
  const auto model = random_model();
  model->named_parameters()["layers.0.self_attn.o_proj"].detach().slice(1, 10, 20).zero_();
  TokenIds ids;
  for (int i = 0; i < 100; ++i) ids.push_back(i * i % 101);
  const auto report =
      examine_heads(*model, ids, scoring_windows(100, 70, 70), kFused, [](double) {});
  ASSERT_EQ(report.heads.size(), 6);
  for (const HeadReport& head : report.heads)
    EXPECT_EQ(head.loss_increase == 0, head.id.layer == 0 && head.id.head == 1);
}

TEST(Pronouns, TestPairsAreUnseenAndTheNounMeantStandsAnywhere) {
  std::set<std::pair<int, int>> seen;
  for (const PronounSentence& sentence : training_sentences(5000, 1)) {
    for (const int a : sentence.nouns) {
      for (const int b : sentence.nouns) seen.emplace(a, b);
    }
  }
  EXPECT_FALSE(seen.contains({cat_sentence().nouns[0], cat_sentence().nouns[1]}));
  for (const Contrast contrast : {Contrast::grammar, Contrast::meaning}) {
    std::array<int, 3> places{};
    for (const PronounSentence& sentence : test_sentences(600, contrast, 1)) {
      const std::string before = sentence.text.substr(0, sentence.noun_begin);
      const int64_t place = std::ranges::count(before, ' ');
      ++places.at(place);
      for (const int other : sentence.nouns) {
        EXPECT_EQ(seen.contains({sentence.nouns[place], other}), other == sentence.nouns[place]);
      }
    }
    EXPECT_NEAR(places[0], 250, 40);
    EXPECT_NEAR(places[2], 100, 30);
  }
}

TEST(Snapshot, InPartsEqualsOneWholePass) {
  const auto tokenizer = Tokenizer::train(Strings(3, "نامت القطة"), 400);
  TokenIds ids;
  for (int i = 0; i < 70; ++i) ids.push_back(i * i % 101);
  for (const ModelConfig& config : all_variants()) {
    const auto model = random_model(config);
    const Trace whole = trace(*model, ids, {});
    const Snapshot parts = take_snapshot(*model, tokenizer, ids, {kFused}, 0, true);
    EXPECT_TRUE(is_close(parts.weights[1], whole.layers[1].weights[0]));
    EXPECT_TRUE(is_close(parts.qkv[1][1], whole.layers[1].k[0]));
    EXPECT_TRUE(is_close(parts.logits, whole.logits));
  }
  EXPECT_THAT([] { check_json_size(8192, 2, 64, 0); }, refuses("limit is 50 million"));
}

}  // namespace
}  // namespace intibah
