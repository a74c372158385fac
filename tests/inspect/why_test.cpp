#include "inspect/agreement.h"
#include "inspect/maps.h"
#include "inspect/next_word.h"
#include "inspect/pronouns.h"
#include "inspect/verdict.h"
#include "inspect/words.h"
#include "tests/scratch.h"
#include "tests/tensors.h"

namespace intibah {
namespace {

// Each word of its text is one piece.
Model model_of_words(Positions positions = Positions::rotary,
                     AttentionKind kind = AttentionKind::full) {
  const std::string text = "نامت القطة في البيت الجديد، ثم قام الولد. الجديدة";
  const auto tokenizer = Tokenizer::train({text, text, text}, 400);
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
    const auto margin = [&](const char* text) {
      return WordChoice(model, text, "الجديدة", "الجديد").margin(model.options);
    };
    const WordChoice whole(model, "نامت في ڤقطة البيت", "الجديدة", "الجديد");
    const auto hiding = [&](size_t n) {
      return whole.margin_hiding(whole.earlier_words()[n].begin, whole.earlier_words()[n].end);
    };
    EXPECT_GT(std::abs(hiding(2) - whole.margin(model.options)), 1e-3);
    EXPECT_NEAR(hiding(2), margin("نامت في البيت"), 1e-4);
    EXPECT_GT(std::abs(hiding(0) - margin("في ڤقطة البيت")), 1e-3);
    EXPECT_NEAR(whole.last_word_margin(), margin("البيت"), 1e-4);
    EXPECT_EQ(whole.prior_margin(), margin(""));
  }
}

TEST(Why, AWordsEffectIsAMeanOfHidingItBlankingItAndTurningItsGender) {
  const Model model = model_of_words();
  const StandIns stand_ins(model);
  const Tensor embeddings = model.gpt->embeddings().input.detach();
  const auto row = [&](const char* word) { return embeddings[model.encode(word).at(1)]; };
  const auto margin = [&](const char* text) {
    return WordChoice(model, text, "قام", "نامت").margin(model.options);
  };
  const WordChoice choice(model, "الجديد في", "قام", "نامت");
  row("القطة").copy_(stand_ins.average);
  row("الجديدة").copy_(stand_ins.with_other_gender(row("الجديد").unsqueeze(0))[0]);
  EXPECT_NEAR(choice.margin_without(choice.earlier_words()[0], stand_ins),
              (2 * choice.margin_hiding(1, 2) + margin("القطة في") + 3 * margin("الجديدة في")) / 6,
              1e-4);
}

TEST(Why, AModelOfSingleCharactersGetsTheMeanOfTheTwoTestsThatItCanTake) {
  const auto tokenizer = Tokenizer::train({"و في قام نامت ة"}, 0);
  ModelConfig config = kSmallModel;
  config.vocab_size = tokenizer.vocab_size();
  const Model model{random_model(config), tokenizer, 0, {kFused}};
  const StandIns stand_ins(model);
  // The first word already has the average embedding, so blanking it changes nothing.
  for (const TokenId id : tokenizer.encode("و"))
    model.gpt->embeddings().input.detach()[id].copy_(stand_ins.average);
  const WordChoice choice(model, "و في", "قام", "نامت");
  const Word& word = choice.earlier_words()[0];
  const double margin = choice.margin(model.options);
  const double hidden = choice.margin_hiding(word.begin, word.end);
  ASSERT_GT(std::abs(margin - hidden), 1e-2);
  EXPECT_NEAR(choice.margin_without(word, stand_ins), (2 * hidden + margin) / 3, 1e-4);
}

TEST(Why, TurningAWordsGenderChangesOnlyWhatFeminineFormsHaveInCommon) {
  const Model model = model_of_words();
  const Tensor embeddings = model.gpt->embeddings().input.detach().fill_(3);
  for (TokenId id = 0; id < model.tokenizer.vocab_size(); ++id)
    embeddings[id][0] = model.tokenizer.piece(id).text.ends_with("ة") ? 5 : 1;
  const Tensor noun = torch::randn({1, kSmallModel.width}), turned = noun.clone();
  noun[0][0] = 4.5;
  turned[0][0] = 1.5;
  EXPECT_TRUE(is_close(StandIns(model).with_other_gender(noun), turned));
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
  const auto said = [&](double margin, std::vector<double> words) {
    return verdict(choice, {.log_probabilities = {0, 0},
                            .margin = margin,
                            .word_effects = std::move(words),
                            .head_effects = {0, 0, 0.9, 0, 1, -0.3}});
  };
  EXPECT_EQ(said(std::log(34), {0.2, 2, -3}),
            "The model prefers «هي» to «هو» by 34 to 1: of the words, «القطة» matters most in its "
            "favour, and of "
            "the heads, 0.2 and 1.1 matter most in its favour.");
  EXPECT_EQ(said(-std::log(2), {0.2, 2, -3}),
            "The model prefers «هو» to «هي» by 2.0 to 1: of the words, «في» matters most in its "
            "favour, and of "
            "the heads, none stands out.");
  EXPECT_THAT(said(2, {1, 1, 1}), testing::HasSubstr("of the words, none stands out"));
  EXPECT_THAT(said(2, {0.1, 0, 0.3}), testing::HasSubstr("of the words, none stands out"));
  EXPECT_THAT(said(140, {9, 0, 0}), testing::HasSubstr("by over a million to 1:"));
  EXPECT_EQ(said(-0.02, {0.2, 2, -3}),
            "The model cannot tell «هي» from «هو» here: the odds are 1.0 to 1.");
}

TEST(Why, CautionsNameWhatElseMayExplainTheOdds) {
  using testing::ElementsAre, testing::HasSubstr;
  const Model model = model_of_words();
  const auto notes = [&](const char* word, double prior, double log_probability = -3) {
    return cautions({model, "نامت", word, "هو"},
                    {{log_probability - 4, log_probability}, /*margin=*/-4, prior});
  };
  EXPECT_EQ(notes("هي", -1), Strings());
  EXPECT_EQ(notes("هي", 3), Strings());
  EXPECT_THAT(notes("هي", -3),
              ElementsAre(HasSubstr("no earlier words, which gives 20 to 1 for «هو»")));
  EXPECT_THAT(notes("هي", 0, -20), ElementsAre(HasSubstr("very unlikely")));
  EXPECT_THAT(notes("هي.", 0), ElementsAre(HasSubstr("punctuation")));
  EXPECT_THAT(notes("هِي", 0), ElementsAre(HasSubstr("vowel marks")));
}

TEST(NextWord, IsTheLikeliestWholeWordEvenIfAnotherPieceIsLikelier) {
  const Model model = model_of_words();
  const Tensor output = model.gpt->embeddings().output.detach();
  const auto id_of = [&](const char* word) { return model.encode(word).at(1); };
  // The model is rewired so that only the last token counts, and each of three has its own axis.
  const torch::NoGradGuard no_autograd;
  for (const auto& parameter : model.gpt->named_parameters()) {
    if (parameter.key().ends_with("_proj")) parameter.value().zero_();
  }
  model.gpt->named_parameters()["norm"].fill_(1 / std::sqrt(kSmallModel.width));
  const Tensor input = model.gpt->embeddings().input.detach().zero_();
  output.zero_();
  const auto set_logit = [&](const char* after, int axis, TokenId next, double logit) {
    input[id_of(after)][axis] = 1;
    output[next][axis] = logit;
  };
  set_logit("نامت", 0, id_of("البيت"), 20);
  set_logit("نامت", 0, id_of("القطة"), 19.5);
  set_logit("القطة", 1, id_of("في"), 20);
  // After البيت comes one of three endings, so each whole word is less likely than القطة.
  const auto ending = [&](const char* text) { return model.encode(text).back(); };
  for (const char* text : {"في.", "في،", "فية"}) set_logit("البيت", 2, ending(text), 20);

  NextWordFinder finder(model);
  EXPECT_EQ(finder.likeliest_after(model.encode("نامت")), "القطة");
  EXPECT_EQ(finder.likeliest_after(model.encode("نامت القطة")), "في");
  TokenIds beyond_context(3 * kSmallModel.context, id_of("نامت"));
  EXPECT_EQ(finder.likeliest_after(beyond_context), "القطة");
}

TEST(WordCounts, CountWordsWithoutTheirPunctuation) {
  const Scratch folder;
  const Model model = model_of_words();
  TokenWriter writer(folder / "tokens", model.tokenizer.vocab_size(),
                     model.tokenizer.fingerprint());
  for (int n = 0; n < 5; ++n) writer.append(model.encode("«القطة»، في.\nفي"), 1);
  writer.append(model.encode("ڤيلا"), 1);
  writer.commit();
  WordCounts counts;
  counts.add(TokenFile(folder / "tokens"), model.tokenizer);
  EXPECT_EQ(counts.known_words(), (Strings{"في", "القطة"}));
  EXPECT_EQ(counts.hardly_known("ڤيلا في البيت، البيت"), (Strings{"ڤيلا", "البيت"}));
  // There are 16 words of 3 kinds, and each kind and the unseen one get one more.
  EXPECT_NEAR(counts.unigram_surprisal("القطة."), -std::log2(6.0 / 20), 1e-9);
  EXPECT_TRUE(std::isnan(counts.unigram_surprisal("،")));
}

TEST(PronounVerdict, NamesAHeadOnlyIfTheModelBeatsChanceAndNoOtherHeadComesNear) {
  const auto verdict = [](double accuracy, float runner_up) {
    const PronounResult result{accuracy, 0.42, torch::tensor({{0.1F, runner_up}, {0.8F, 0.1F}})};
    return pronoun_verdict(result, result, 500);
  };
  EXPECT_TRUE(verdict(1, 0.2).is_clear);
  EXPECT_THAT(verdict(1, 0.2).text, testing::StartsWith("Head 1.0 links"));
  for (const PronounVerdict& unclear :
       {verdict(1, 0.8), verdict(1, 0.6), verdict(0.44, 0.2), verdict(0.1, 0.2)}) {
    EXPECT_FALSE(unclear.is_clear);
    EXPECT_THAT(unclear.text, testing::Not(testing::HasSubstr("links")));
  }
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
  EXPECT_EQ(found.leaders, std::vector<HeadId>({{1, 2}}));
  const AgreementReport none = find_agreement_head(model, by_distance);
  EXPECT_TRUE(none.leaders.empty());
  EXPECT_EQ(none.distance, 3);
  // Head 1.1 becomes a twin of head 1.2.
  for (const char* name : {"q_proj", "k_proj"}) {
    const Tensor matrix =
        named_weights(*model.gpt).at(std::format("model.layers.1.self_attn.{}.weight", name));
    const Tensors heads = matrix.detach().chunk(3);
    heads[1].copy_(heads[2]);
  }
  EXPECT_EQ(find_agreement_head(model, by_head).leaders, std::vector<HeadId>({{1, 1}, {1, 2}}));
  by_head[0].agrees_with = "الولد";
  EXPECT_THAT([&] { find_agreement_head(model, by_head); }, refuses("has no word"));
}

}  // namespace
}  // namespace intibah
