#include "train/run/settings.h"

#include <absl/strings/str_replace.h>

#include "tests/scratch.h"

namespace intibah {
namespace {

using testing::IsEmpty;

// The names that are left for the plan to fill, once `flags` are laid over a config.
Strings left_open(const std::string& config, const Choices& flags = {}) {
  const Choices all = overlay(parse_config(config, "config"), flags);
  Strings names;
  for (const char* name : {"heads", "feed-forward", "learning-rate", "steps", "weight-decay"}) {
    if (!all.contains(name)) names.emplace_back(name);
  }
  return names;
}

std::string edited(const std::string& config, const char* from, const char* to) {
  return absl::StrReplaceAll(config, {{from, to}});
}

TEST(Config, WhatWasDerivedFollowsAFlagOrAnEditAndWhatWasChosenStays) {
  Settings run{.schedule = {.steps = 900, .minutes = 2}};
  const Choices changes{{"width", {"256"}}, {"optimizer", {"adamw"}}};
  EXPECT_THAT(left_open(config_text(run), changes), IsEmpty());

  run.derived = {"heads", "feed-forward", "learning-rate", "steps", "weight-decay"};
  const std::string config = config_text(run);
  EXPECT_THAT(left_open(config), IsEmpty());
  EXPECT_EQ(left_open(config, changes), (Strings{"heads", "feed-forward", "learning-rate"}));
  EXPECT_EQ(left_open(edited(config, "\"muon\"\n", "\"adamw\"\n")), Strings{"learning-rate"});
  EXPECT_EQ(left_open(edited(config, "minutes = 2", "minutes = 9")),
            (Strings{"steps", "weight-decay"}));
  EXPECT_EQ(left_open(edited(config, "heads = 2", "heads = 4"), changes),
            (Strings{"feed-forward", "learning-rate"}));
}

TEST(Config, OfVersionOneFollowsAnEditTooAndLosesTheKeysThatAreGone) {
  for (const std::string name : {"v1", "v1-letters"}) {
    const std::string config = read_file(SOURCE_DIR "/tests/fixtures/" + name + "/config.toml");
    EXPECT_EQ(left_open(edited(config, "muon", "adamw")), Strings{"learning-rate"});
    EXPECT_EQ(left_open(config, {{"width", {"64"}}}), (Strings{"heads", "feed-forward"}));
    EXPECT_THAT(left_open(edited(config, "rate = 0.02", "rate = 0.01"), {{"optimizer", {"adamw"}}}),
                IsEmpty());
    const Settings settings = parse_settings(parse_config(
        config + "reader-version = 1\nresized = [{ at = 5, steps = 9, minutes = 0 }]", "config"));
    EXPECT_EQ(settings.step.embeddings.softmax, name == "v1" ? Softmax::full : Softmax::sampled);
    EXPECT_EQ(settings.schedule.max_epochs, 16);
  }
  EXPECT_EQ(parse_config("vocab-size = 8192\nsteps = 10", "mine"),
            (Choices{{"vocab-size", {"8192"}}, {"steps", {"10"}}}));
  EXPECT_THAT([] { parse_config("format-version = 99", "mine"); }, refuses("Upgrade"));
}

TEST(Config, GivesBackEverySettingAndAnyFileName) {
  const Strings paths{"/نص \"1\"\\x.txt", "/\xE4\xD5.txt", "\x1b"};
  const Settings settings{.text = {.paths = paths, .strip_diacritics = true},
                          .preset = "small",
                          .model = {.attention = AttentionKind::window, .window = 7},
                          .step = {.dropout = 0.1 + 0.2, .seed = INT64_MAX}};
  const Settings again = parse_settings(parse_config(config_text(settings), "config"));
  EXPECT_THAT(differences(settings, again), IsEmpty());
  EXPECT_EQ(again.text.paths, paths);
  EXPECT_EQ(differences({}, again).size(), 7);
}

}  // namespace
}  // namespace intibah
