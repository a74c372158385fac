#include <numeric>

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

TEST(Batches, AnEpochPredictsEveryTokenOnceAndTheNextHasAnotherOrder) {
  const Scratch folder;
  TokenIds ids(960);
  std::iota(ids.begin(), ids.end(), 0);
  TokenWriter writer(folder / "tokens", 960, 0);
  writer.append(ids, 1);
  writer.commit();
  const TokenFile tokens(folder / "tokens");
  const Tensor first = training_sequences(tokens, 8, 1, 0, 120),
               second = training_sequences(tokens, 8, 1, 120, 240);
  for (const Tensor& epoch : {first, second}) {
    EXPECT_TRUE(std::get<0>(epoch.slice(1, 1).flatten().sort()).equal(torch::arange(960)));
    EXPECT_TRUE((epoch.diff().remainder(960) == 1).all().item<bool>());
    EXPECT_NEAR((epoch.select(1, 0).diff() > 0).sum().item<int>(), 60, 15) << "shuffled";
  }
  EXPECT_FALSE(first.equal(second));
  EXPECT_FALSE(first.equal(training_sequences(tokens, 8, 2, 0, 120)));
  EXPECT_TRUE(first.slice(0, 50, 53).equal(training_sequences(tokens, 8, 1, 50, 53)));
}

TEST(Plan, MoreWorkBuysALargerModel) {
  for (const auto& [work, layers, width, heads] :
       std::vector<std::tuple<double, int, int, int>>{{1e12, 2, 64, 2},
                                                      {20e12, 2, 128, 2},
                                                      {60e12, 3, 128, 2},
                                                      {200e12, 4, 192, 3},
                                                      {1e15, 4, 256, 4},
                                                      {3e15, 6, 384, 6},
                                                      {1e18, 6, 512, 8}}) {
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

TEST(Plan, MoreEpochsGetMoreDecayWhetherTheyAreTimedOrCounted) {
  const auto decay = [](int64_t tokens, int64_t width, const Schedule& schedule,
                        double work = 1e15) {
    return planned_weight_decay(work, tokens, {.width = width}, {}, schedule);
  };
  // 338,000 tokens are 165 steps of 16 × 128. 16 epochs give 4 / (2 × 0.02 × 165).
  EXPECT_EQ(decay(338'000, 128, {.minutes = 60}), 0.61);
  EXPECT_EQ(decay(338'000, 128, {.steps = 16 * 165}), 0.61);
  EXPECT_EQ(decay(65'000, 64, {.minutes = 60}), 0.8);
  EXPECT_EQ(decay(65'000, 128, {.minutes = 60}), 1.4);
  EXPECT_EQ(decay(140'000'000, 64, {.minutes = 1}, 1e12), 0.01);
}

}  // namespace
}  // namespace intibah
