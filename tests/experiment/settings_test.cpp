#include "experiment/config.h"
#include "tests/scratch.h"

namespace intibah {
namespace {

using testing::Contains;
using testing::IsEmpty;
using testing::Key;
using testing::Not;

TEST(Settings, FlagsBeatTheFileWhichBeatsThePresetAndEitherLengthReplacesBoth) {
  const Settings settings = resolve_settings(
      {{"preset", {"tiny"}}, {"layers", {"1"}}, {"width", {"32"}}, {"text", {"/a"}}},
      {{"width", {"64"}}, {"minutes", {"2"}}, {"text", {"/b"}}});
  EXPECT_EQ(std::tuple(settings.model.layers, settings.model.width, settings.schedule.steps),
            std::tuple(1, 64, 0));
  EXPECT_EQ(settings.text.paths, Strings{"/b"});
  EXPECT_EQ(settings.as_given("width"), "--width");
  EXPECT_EQ(settings.as_given("layers"), "layers in the config file");
  EXPECT_EQ(settings.as_given("context"), "preset in the config file");
  EXPECT_FALSE(settings.is_given("heads"));
}

TEST(Config, HasOnlyWhatSomebodyChoseAtItsTop) {
  const Choices chosen{{"preset", {"small"}}, {"width", {"64"}}};
  const Config config = parse_config(config_text(resolve_settings({}, chosen)), "config");
  EXPECT_EQ(config.chosen, chosen);
  EXPECT_EQ(config.planned.at("layers"), Strings{"6"});
}

TEST(Config, OfAnEarlierVersionLeavesToThePlanWhatItHadDerived) {
  for (const std::string name : {"v1", "v1-letters", "v2-prefix", "v2-released"}) {
    const Config config = read_config(SOURCE_DIR "/tests/fixtures/" + name + "/config.toml");
    for (const char* planned : {"learning-rate", "feed-forward", "window", "max-epochs", "minutes"})
      EXPECT_THAT(config.chosen, Not(Contains(Key(planned)))) << name;
    const Settings settings = settings_of(config);
    EXPECT_EQ(settings.model.feed_forward, 32);
    EXPECT_EQ(settings.step.embeddings.softmax, name == "v1" ? Softmax::full : Softmax::sampled);
    EXPECT_EQ(settings.schedule.max_epochs, 16);
  }
  EXPECT_EQ(parse_config("reader-version = 1\nresized = [{ at = 5 }]\nsteps = 10", "mine").chosen,
            (Choices{{"steps", {"10"}}}));
  EXPECT_THAT([] { parse_config("format-version = 99", "mine"); }, refuses("Upgrade"));
}

TEST(Config, GivesBackEverySettingAndAnyFileName) {
  const Strings paths{"/نص \"1\"\\x.txt", "/\xE4\xD5.txt", "\x1b"};
  const Settings settings{.text = {.paths = paths, .strip_diacritics = true},
                          .preset = "small",
                          .model = {.attention = AttentionKind::window, .window = 7},
                          .step = {.dropout = 0.1 + 0.2, .seed = INT64_MAX}};
  const Settings again = settings_of(parse_config(config_text(settings), "config"));
  EXPECT_THAT(differences(settings, again), IsEmpty());
  EXPECT_EQ(again.text.paths, paths);
  EXPECT_EQ(differences({}, again).size(), 7);
}

TEST(Settings, HaveEachOptionOfTheModelThatIsDeclared) {
  declared_options().push_back({"test-gate", "", "off", {"off", "on"}});
  const Settings gated = resolve_settings({}, {{"test-gate", {"on"}}});
  EXPECT_TRUE(
      settings_of(parse_config(config_text(gated), "config")).model.options.is("test-gate", "on"));
  EXPECT_EQ(differences({}, gated), Strings{"test-gate"});
  EXPECT_THAT([] { resolve_settings({}, {{"test-gate", {"yes"}}}); }, refuses("off|on"));
  declared_options().pop_back();
}

}  // namespace
}  // namespace intibah
