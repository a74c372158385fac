#include "tests/scratch.h"
#include "train/batches.h"
#include "train/plan.h"

namespace intibah {
namespace {

TEST(Schedule, WarmsUpHoldsAndDecaysAlmostToZero) {
  EXPECT_DOUBLE_EQ(lr_scale(0, 0), 0.1);
  EXPECT_DOUBLE_EQ(lr_scale(100, 0.1), 1);
  EXPECT_NEAR(lr_scale(900, 0.9), 0.1 / 0.7, 1e-12);
  EXPECT_NEAR(lr_scale(999, 0.999), 0.001 / 0.7, 1e-12);
}

TEST(Schedule, FollowsItsStepsOrElseTheClockOrTheEpochs) {
  const Progress progress{.step = 400, .seconds = 150};
  EXPECT_EQ(fraction_done({.steps = 1000}, progress, 1), 0.4);
  EXPECT_EQ(fraction_done({.minutes = 10}, progress, 1000), 0.25);
  EXPECT_EQ(fraction_done({.minutes = 10}, progress, 50), 0.5);
  EXPECT_EQ(fraction_done({.minutes = 10, .max_epochs = 0}, progress, 1), 0.25);
  EXPECT_EQ(fraction_done({.minutes = 1}, progress, 1000), 1);
}

// A text of the numbers from 1000 to 1959, of which each is one piece.
struct NumberedText {
  explicit NumberedText(const std::function<const char*(int)>& after)
      : text(numbered(after)), tokenizer(Tokenizer::train({text, text, text}, 2000)) {}

  static std::string numbered(const std::function<const char*(int)>& after) {
    std::string text;
    for (int number = 1000; number < 1960; ++number) text += std::to_string(number) + after(number);
    return text.substr(0, text.size() - 1);
  }

  Tensor sequences(uint64_t seed, int64_t first, int64_t end, int64_t context = 16) const {
    const Scratch folder;
    TokenWriter writer(folder / "tokens", 2000, 0);
    writer.append(tokenizer.encode(text), 1);
    writer.commit();
    return training_sequences(TokenFile(folder / "tokens"), tokenizer, context, seed, first, end);
  }

  // The number that each token is, or 0.
  Tensor numbers(const Tensor& ids) const {
    const Tensor all = ids.clone(torch::MemoryFormat::Contiguous);
    for (int64_t& id : std::span(all.data_ptr<int64_t>(), all.numel())) {
      const std::string& piece = tokenizer.piece(id).text;
      id = piece.size() == 5 ? std::stoi(piece) : 0;
    }
    return all;
  }

  std::string text;
  Tokenizer tokenizer;
};

TEST(Batches, WithNoSentencesAnEpochPredictsEveryTokenOnceAndTheNextHasAnotherOrder) {
  const NumberedText text([](int) { return " "; });
  const Tensor first = text.sequences(1, 0, 60), second = text.sequences(1, 60, 120);
  for (const Tensor& epoch : {text.numbers(first), text.numbers(second)}) {
    EXPECT_TRUE(std::get<0>(epoch.slice(1, 1).flatten().sort()).equal(torch::arange(1000, 1960)));
    EXPECT_TRUE((epoch.diff().remainder(960) == 1).all().item<bool>());
    EXPECT_NEAR((epoch.select(1, 0).diff() > 0).sum().item<int>(), 30, 10) << "shuffled";
  }
  EXPECT_FALSE(first.equal(second));
  EXPECT_FALSE(first.equal(text.sequences(2, 0, 60)));
  EXPECT_TRUE(first.slice(0, 50, 53).equal(text.sequences(1, 50, 53)));
}

TEST(Batches, SequencesStartAtASentenceOrALineAndStillCoverTheTextEvenly) {
  for (const char* end : {". ", "؟ ", "!\n", "\n", "\n\n"}) {
    const NumberedText text([&](int number) { return number % 6 == 3 ? end : " "; });
    // Each of the texts is a whole number of these contexts, so no epoch laps itself.
    const Tensor ids = text.sequences(1, 0, 8000, 160), numbers = text.numbers(ids.slice(1, 1));
    const Tensor moved = ids.select(1, 0) == kStartToken;
    EXPECT_NEAR(moved.sum().item<int>(), 1820, 200) << "one in four, after the first epoch";
    EXPECT_GT((text.sequences(1, 0, 60).select(1, 0) == kStartToken).sum().item<int>(), 50) << end;
    EXPECT_TRUE((numbers.select(1, 0).masked_select(moved) % 6 == 4).all().item<bool>()) << end;
    EXPECT_FALSE((ids.slice(1, 1) == kStartToken).any().item<bool>()) << "no target changes";
    const Tensor counts = numbers.flatten().bincount().slice(0, 1000).to(torch::kDouble);
    // A token's share varies by up to its sentence's length over the context, and by chance.
    EXPECT_LT((counts / counts.mean() - 1).abs().max().item<double>(), 0.25) << end;
  }
}

TEST(Batches, AFullStopWithinAWordEndsNoSentence) {
  EXPECT_FALSE(is_sentence_break({.text = "."}, {.text = "5"}));
  EXPECT_TRUE(is_sentence_break({.text = ")."}, {.text = " في"}));
}

TEST(Plan, MoreWorkBuysALargerModel) {
  for (const auto& [work, layers, width, heads] :
       std::vector<std::tuple<double, int, int, int>>{{1e12, 2, 64, 2},
                                                      {20e12, 2, 128, 4},
                                                      {60e12, 3, 128, 4},
                                                      {400e12, 4, 192, 6},
                                                      {2e15, 4, 256, 8},
                                                      {1e16, 6, 384, 6},
                                                      {1e17, 8, 512, 8},
                                                      {1e18, 12, 768, 12}}) {
    const Size size = planned_size(work, {.count = 140'000'000, .vocab_size = 32768});
    EXPECT_EQ(std::tuple(size.layers, size.width, planned_heads(size.width)),
              std::tuple(layers, width, heads));
  }
}

TEST(Plan, ALargerModelTakesThePlaceOfManyEpochsUnlessTheTextIsTooLittle) {
  const TokenHeader books{.count = 1'100'000, .vocab_size = 32768};
  EXPECT_EQ(planned_size(13e12, {.count = 140'000'000, .vocab_size = 32768}).width, 64);
  EXPECT_EQ(planned_size(13e12, books).width, 128);
  EXPECT_EQ(planned_size(36e12, books).width, 128) << "the next would make only two epochs";
  EXPECT_EQ(planned_size(1e15, {.count = 65'000, .vocab_size = 2048}).width, 64);
}

TEST(Plan, LittleTextGetsABatchThatLeavesAnEpoch32Steps) {
  const Schedule timed{.minutes = 5};
  EXPECT_EQ(planned_batch_size(16, 50'000'000, 128, timed), 16);
  EXPECT_EQ(planned_batch_size(16, 32 * 16 * 128, 128, timed), 16);
  EXPECT_EQ(planned_batch_size(16, 31 * 16 * 128, 128, timed), 8);
  EXPECT_EQ(planned_batch_size(16, 31 * 16 * 128, 256, timed), 4);
  EXPECT_EQ(planned_batch_size(16, 8 * 128, 128, timed), 1);
  EXPECT_EQ(planned_batch_size(16, 8 * 128, 128, {.steps = 5000}), 1);
  EXPECT_EQ(planned_batch_size(16, 8 * 128, 128, {.steps = 32}), 4) << "it still makes 16 epochs";
}

TEST(Plan, OnlyARunWithTextToSpareGetsANarrowFeedForwardAndCountFeatures) {
  EXPECT_EQ(planned_size(60e12, {.count = 50'000'000, .vocab_size = 131072}).feed_forward, 192);
  EXPECT_EQ(planned_size(60e12, {.count = 3'000'000, .vocab_size = 65536}).feed_forward, 352);
  const auto sharing = [](int64_t tokens, int64_t steps) {
    return planned_sharing(0, tokens, {}, {}, {.steps = steps});
  };
  EXPECT_EQ(sharing(50'000'000, 4000), Sharing::counts);
  EXPECT_EQ(sharing(50'000'000, 30'000), Sharing::letters) << "it reads all the text";
  EXPECT_EQ(sharing(50'000'000, 100), Sharing::letters) << "counting would take longer";
  EXPECT_EQ(sharing(3'000'000, 1200), Sharing::letters) << "the text is small";
}

TEST(Plan, MoreEpochsGetMoreDecayWhetherTheyAreTimedOrCounted) {
  const auto decay = [](int64_t tokens, int64_t width, const Schedule& schedule,
                        double work = 1e15) {
    return planned_weight_decay(work, tokens, {.width = width}, {}, schedule);
  };
  // 338,000 tokens are 165 steps of 16 × 128. The memory is 1 / (0.02 × decay) steps.
  EXPECT_EQ(decay(338'000, 128, {.steps = 165}), 0.15) << "two epochs";
  EXPECT_EQ(decay(338'000, 128, {.steps = 2 * 165}), 0.3) << "one epoch";
  EXPECT_EQ(decay(338'000, 128, {.steps = 4 * 165}), 0.61) << "half an epoch";
  EXPECT_EQ(decay(338'000, 128, {.minutes = 60}), 0.61);
  EXPECT_EQ(decay(338'000, 128, {.steps = 16 * 165}), 0.61);
  const StepSettings adamw{.optimizer = {OptimizerKind::adamw, 0.003, 1}};
  EXPECT_EQ(planned_weight_decay(0, 338'000, {}, adamw, {.steps = 165}), 1) << "the same memory";
  EXPECT_DOUBLE_EQ(adamw.optimizer.embedding_decay(), 0.15);
  EXPECT_EQ(decay(65'000, 64, {.minutes = 60}), 0.8);
  EXPECT_EQ(decay(65'000, 128, {.minutes = 60}), 1.4);
  EXPECT_EQ(decay(140'000'000, 64, {.minutes = 1}, 1e12), 0.01);
}

}  // namespace
}  // namespace intibah
