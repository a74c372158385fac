#include "project/config.h"
#include "project/plan.h"
#include "tests/scratch.h"

namespace intibah {
namespace {

// The settings of a run that starts from a record of `first`, with `flags` over it.
Settings replayed(const Choices& first, const Choices& flags) {
  return resolve(overlay(parse_config(config_text(resolve(first)), "config"), flags));
}

TEST(Settings, WhatFollowedFollowsAgainAndWhatWasChosenStays) {
  const Choices changes{.model = {.width = 256},
                        .step = {.optimizer = {.kind = OptimizerKind::adamw}}};
  const Settings followed = replayed({}, changes);
  EXPECT_EQ(followed.model.heads, 4);
  EXPECT_EQ(followed.model.feed_forward, 704);
  EXPECT_EQ(followed.step.optimizer.learning_rate, 0.003);

  // These are the defaults' own values, but somebody chose them.
  const Settings chosen = replayed(
      {.model = {.heads = 2, .feed_forward = 352}, .step = {.optimizer = {.learning_rate = 0.02}}},
      changes);
  EXPECT_EQ(chosen.model.heads, 2);
  EXPECT_EQ(chosen.model.feed_forward, 352);
  EXPECT_EQ(chosen.step.optimizer.learning_rate, 0.02);
}

TEST(Settings, AnEditedValueAndAPersonsOwnFileCountAsChosen) {
  const std::string heading = std::string(kConfigHeading) + '\n';
  const auto rate = [](const std::string& toml) {
    return parse_config(toml, "config").step.optimizer.learning_rate;
  };
  EXPECT_EQ(rate(heading + "learning-rate = 0.01\nderived = ['learning-rate']"), 0.01);
  EXPECT_EQ(rate("learning-rate = 0.02"), 0.02);
  EXPECT_EQ(rate(heading + "learning-rate = 0.02"), std::nullopt) << "a record with no list";
}

TEST(Settings, ARecordGivesBackEverySettingAndAnyFileName) {
  const Settings settings = resolve({.text = {.paths = Strings{"/نص \"1\"\\x.txt",
                                                               "/\xE4\xD5"
                                                               "1.txt",
                                                               "\x1b"},
                                              .strip_diacritics = true},
                                     .preset = "small",
                                     .model = {.window = 7, .attention = AttentionKind::window},
                                     .step = {.seed = INT64_MAX, .dropout = 0.1 + 0.2}});
  const Settings again = complete(parse_config(config_text(settings), "config"));
  EXPECT_THAT(differences(settings, again), testing::IsEmpty());
  EXPECT_EQ(again.text.paths[1],
            "/\xE4\xD5"
            "1.txt");
}

TEST(Settings, AChoiceThatWouldDoNothingIsFound) {
  const auto ignored = [](const Choices& chosen) { return find_ignored(chosen, resolve(chosen)); };
  EXPECT_THAT(ignored({.model = {.window = 8}}), testing::HasSubstr("--attention window"));
  EXPECT_EQ(ignored({.model = {.window = 8, .attention = AttentionKind::window}}), "");
  EXPECT_THAT(ignored({.preset = "tiny", .schedule = {.max_epochs = 2}}),
              testing::HasSubstr("2000 steps"));
  EXPECT_EQ(ignored({.preset = "tiny", .schedule = {.minutes = 1, .max_epochs = 2}}), "");
}

TEST(Plan, MoreWorkBuysALargerModel) {
  for (const auto& [work, layers, width, vocabulary] :
       std::vector<std::tuple<double, int, int, int>>{{1e12, 2, 128, 2048},
                                                      {14e12, 3, 128, 2048},
                                                      {100e12, 4, 192, 4096},
                                                      {1e15, 6, 256, 8192},
                                                      {3e15, 6, 384, 8192},
                                                      {1e18, 6, 512, 16384}}) {
    const ModelConfig model = resolve({}, plan_run(work, 1'000'000'000)).model;
    EXPECT_EQ(std::tuple(model.layers, model.width, model.vocab_size),
              std::tuple(layers, width, vocabulary));
  }
}

TEST(Plan, LittleTextKeepsTheModelSmallAndItsDecayHigh) {
  const Settings little = resolve({}, plan_run(1e15, 300'000));
  EXPECT_EQ(little.model.layers, 2);
  EXPECT_EQ(little.schedule.max_epochs, 16);
  EXPECT_EQ(little.step.optimizer.weight_decay, 2);
  // 1 MB is 222,000 tokens, or 54 steps of 16 × 256. For 16 epochs that gives 4 / (3 × 0.02 × 54).
  EXPECT_EQ(resolve({}, plan_run(59e12, 1'000'000)).step.optimizer.weight_decay, 1.2);
  EXPECT_EQ(resolve({}, plan_run(1e12, 1'000'000'000)).step.optimizer.weight_decay, 0.01);
}

TEST(Plan, GivesWayToWhatTheUserChose) {
  const Settings settings = resolve({.model = {.context = 64}}, plan_run(100e12, 1'000'000'000));
  EXPECT_EQ(settings.model.context, 64);
  EXPECT_EQ(settings.model.heads, 3);
}

}  // namespace
}  // namespace intibah
