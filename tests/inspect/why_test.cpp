#include "inspect/why.h"

#include "inspect/agreement.h"
#include "inspect/maps.h"
#include "tests/scratch.h"
#include "tests/tensors.h"

namespace intibah {
namespace {

// Each word of its text is one piece.
Model model_of_words(Positions positions = Positions::rotary,
                     AttentionKind kind = AttentionKind::full) {
  const std::string text = "نامت القطة في البيت الجديد، ثم قام الولد.";
  const auto tokenizer = Tokenizer::train({text, text}, 400);
  ModelConfig config = kSmallModel;
  config.vocab_size = tokenizer.vocab_size();
  config.positions = positions;
  config.attention = kind;
  config.window = 1;
  return {random_model(config), tokenizer, 0, {kFused}};
}

TEST(Why, WithoutPositionsHidingAWordIsLeavingItOutUnlessAnotherHasSeenIt) {
  for (const AttentionKind kind : {AttentionKind::full, AttentionKind::linear}) {
    const Model model = model_of_words(Positions::none, kind);
    const auto found = [&](const char* text) {
      return explain_choice({model, text, "الجديدة", "الجديد"}, [](double) {});
    };
    const Explanation whole = found("نامت في ڤقطة البيت");
    EXPECT_GT(std::abs(whole.word_effects[2]), 1e-3);
    EXPECT_NEAR(whole.word_effects[2], whole.margin - found("نامت في البيت").margin, 1e-4);
    EXPECT_GT(std::abs(whole.word_effects[0] - whole.margin + found("في ڤقطة البيت").margin), 1e-3);
    EXPECT_NEAR(whole.last_word_margin, found("البيت").margin, 1e-4);
  }
}

TEST(Why, AQueryWhoseWholeWindowIsHiddenStillGivesANumber) {
  const Model model = model_of_words(Positions::rotary, AttentionKind::window);
  const Explanation found = explain_choice({model, "نامت القطة", "في", {}}, [](double) {});
  EXPECT_NEAR(found.word_effects[0], 0, 1e-5);
  EXPECT_TRUE(std::isfinite(found.word_effects[1]));
}

TEST(Why, AWordsProbabilityIncludesItsEndAndIsGivenTheBoundaryBeforeIt) {
  const Model model = model_of_words();
  const TokenIds ids = model.encode("في البيت");
  ASSERT_EQ(ids.size(), 3);
  const Tensor chances = trace(*model.gpt, ids, {}).logits.softmax(1);
  Tensor boundary = torch::zeros(3);
  for (TokenId id = 0; id < model.tokenizer.vocab_size(); ++id) {
    const std::string& name = model.tokenizer.piece(id).name;
    if (id < 4 || name.starts_with("▁") || name == "،" || name == ".")
      boundary += chances.select(1, id);
  }
  EXPECT_NEAR(WordChoice(model, "في", "البيت", {}).margin(model.options),
              (chances[1][ids[2]] * boundary[2] / boundary[1]).log().item<double>(), 1e-4);
}

TEST(Why, TheVerdictNamesOnlyWhatStandsOutForTheWinner) {
  const Model model = model_of_words();
  const WordChoice choice(model, "نامت القطة في", "هي", "هو");
  const auto said = [&](double margin, double alone, std::vector<double> words) {
    return verdict(choice, {{}, margin, alone, std::move(words), {0, 0, 0.9, 0, 1, -0.3}});
  };
  EXPECT_EQ(said(std::log(34), 0, {0.2, 2, -3}),
            "The model prefers «هي» to «هو» by 34 to 1: of the words, «القطة» matters most, and of "
            "the heads, 0.2 and 1.1 matter most.");
  EXPECT_EQ(said(-std::log(2), 0, {0.2, 2, -3}),
            "The model prefers «هو» to «هي» by 2.0 to 1: of the words, «في» matters most, and of "
            "the heads, none stands out.");
  EXPECT_THAT(said(2, 0, {1, 1, 1}), testing::HasSubstr("of the words, none stands out"));
  EXPECT_THAT(said(2, 1.9, {0.5, 0, 0}), testing::HasSubstr("«في» is enough by itself"));
}

TEST(Agreement, NamesTheHeadThatLooksAtTheMarkedWordUnlessADistanceDoesAsWell) {
  const Model model = model_of_words();
  Strings words{"نامت", "القطة", "في", "البيت", "ثم"};
  std::ranges::sort(words);
  std::vector<MinimalPair> by_head, by_distance;
  do {
    std::string text = words[0];
    for (size_t n = 1; n < words.size(); ++n) text += ' ' + words[n];
    const Tensor row = trace(*model.gpt, model.encode(text), {}).layers[1].weights[0][2][-1];
    by_head.push_back(
        {text + " قام.", text + " قامت.", "", words[row.slice(0, 1, -1).argmax().item<int>()]});
    by_distance.push_back({text + " قام.", text + " قامت.", "", words[2]});
  } while (std::ranges::next_permutation(words).found);
  by_head.push_back({"نامت القطة قام", "نامت القطة قامت", "", "القطة"});  // Too near to count.

  const AgreementReport found = find_agreement_head(model, by_head);
  EXPECT_EQ(found.cases.size(), 120);
  EXPECT_EQ(found.heads[5].share(), 1);
  const HeadId best = found.best.value_or(HeadId());
  EXPECT_EQ(std::pair(best.layer, best.head), (std::pair<int64_t, int64_t>(1, 2)));
  const AgreementReport none = find_agreement_head(model, by_distance);
  EXPECT_FALSE(none.best);
  EXPECT_EQ(none.distance, 3);
  by_head[0].agrees_with = "الولد";
  EXPECT_THAT([&] { find_agreement_head(model, by_head); }, refuses("has no word"));
}

}  // namespace
}  // namespace intibah
