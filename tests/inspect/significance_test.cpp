#include "inspect/significance.h"

#include <random>

#include "tests/scratch.h"

namespace intibah {
namespace {

using testing::HasSubstr;

Contender setting(const char* label, const std::vector<double>& scores) {
  return {label, spread_of(scores)};
}

std::string said(const std::vector<Contender>& contenders) {
  return verdict_on(deciding_gap(contenders, false, 4), 4).english;
}

TEST(Significance, MatchesTheClosedFormsOfStudentsDistribution) {
  // Two runs a side with one deviation give 2 degrees of freedom, where p = 1 − t / √(2 + t²).
  EXPECT_NEAR(welch_p_value({2, 0, 1}, {2, 3, 1}, 0), 1 - 3 / std::sqrt(11.0), 1e-6);
  // One side without spread leaves 1, which is Cauchy's: p = 1 − 2 atan(t) / π.
  EXPECT_NEAR(welch_p_value({2, 0, std::sqrt(2.0)}, {5, 1, 0}, 0), 0.5, 1e-6);
}

TEST(Significance, NamesAWinnerOnlyIfItClearlyBeatsEveryOtherSetting) {
  const Contender good = setting("good", {1.000, 1.002, 1.001});
  const Contender poor = setting("poor", {1.030, 1.034, 1.031});
  EXPECT_THAT(said({poor, good}), HasSubstr(R"("good" is best, by 0.0307 over "poor")"));
  EXPECT_THAT(said({good, good}), HasSubstr("no clear winner"));
  EXPECT_THAT(said({good, poor, setting("wild", {0.9, 1.3})}), HasSubstr("no clear winner"));
  EXPECT_THAT(said({good, setting("once", {2.0})}), HasSubstr("one seed cannot tell"));
  EXPECT_THAT(said({setting("a", {1, 1}), setting("b", {1.0001, 1.0001})}), HasSubstr("no clear"));
  EXPECT_EQ(deciding_gap({good, poor}, /*higher_is_better=*/true, 4).ahead, "poor");
}

TEST(Significance, NoiseWinsAtMostOnceInTwenty) {
  std::mt19937 generator(1);
  std::normal_distribution<double> noise(1.2, 0.0024);
  for (const int settings : {2, 4}) {
    int winners = 0;
    for (int trial = 0; trial < 600; ++trial) {
      std::vector<Contender> contenders(settings);
      for (Contender& one : contenders)
        one = setting("", {noise(generator), noise(generator), noise(generator)});
      if (deciding_gap(contenders, false, 4).is_clear()) ++winners;
    }
    EXPECT_LE(winners, 30) << settings;
  }
}

}  // namespace
}  // namespace intibah
