#include "train/schedule.h"

#include <numeric>

#include "tests/scratch.h"
#include "train/batches.h"

namespace intibah {
namespace {

TEST(Schedule, WarmsUpHoldsAndDecaysAlmostToZero) {
  EXPECT_DOUBLE_EQ(lr_scale(0, 1000), 1.0 / kWarmUpSteps);
  EXPECT_DOUBLE_EQ(lr_scale(100, 1000), 1);
  EXPECT_NEAR(lr_scale(900, 1000), 0.1 / kDecayFraction, 1e-12);
  EXPECT_NEAR(lr_scale(999, 1000), 0.001 / kDecayFraction, 1e-12);
}

TEST(Schedule, ATimedRunFitsItsTimeAndRepeatsFromItsStepCount) {
  for (const double pace : {0.001, 0.07, 1.3, 500.0}) {
    for (const int64_t most : {3, 40, 1'000'000}) {
      int64_t done = 0, steps = 0;
      for (; steps == 0; steps = steps_for_time(120, most, done, done * pace)) ++done;
      EXPECT_NEAR(steps, std::min<double>(most, 120 / pace), 1 + 0.05 * steps);
      for (int64_t step = 0; step < done; ++step)
        ASSERT_EQ(lr_scale(step, steps), lr_scale(step, 0));
    }
  }
}

TEST(Schedule, ATimedRunEndsOnTimeThoughTheMachineChangesSpeed) {
  for (const double later_pace : {0.08, 0.1, 0.125}) {
    int64_t done = 0, steps = 0;
    double seconds = 0;
    while (steps == 0 || done < steps) {
      seconds += steps == 0 ? 0.1 : later_pace;
      ++done;
      if (steps == 0) {
        steps = steps_for_time(600, 1'000'000, done, seconds);
      } else if (correction_is_due(steps, done)) {
        steps = corrected_steps(steps, 600, 1'000'000, done, seconds);
      }
    }
    EXPECT_NEAR(seconds, 600, 15) << later_pace;
  }
  EXPECT_EQ(corrected_steps(900, 600, 900, 600, 1), 900) << "the most epochs still hold";
  EXPECT_EQ(corrected_steps(900, 600, 900, 600, 1000), 601);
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

TEST(Schedule, ATimedRunValidatesWhereItsReplayDoes) {
  for (int64_t most = 1; most < 3000; most += 7) {
    int64_t done = 0, steps = 0;
    for (; steps == 0; steps = steps_for_time(120, most, done, done * 0.05)) ++done;
    for (int64_t step = 1; step < done; ++step) {
      ASSERT_EQ(validation_is_due({.steps = steps, .minutes = 2}, step, 5),
                validation_is_due({.minutes = 2}, step, 5));
    }
  }
  EXPECT_TRUE(validation_is_due({.minutes = 2}, 200, 50));
  EXPECT_FALSE(validation_is_due({.minutes = 2}, 150, 50));
}

}  // namespace
}  // namespace intibah
