#include <nlohmann/json.hpp>

#include "experiment/compare.h"
#include "experiment/learnt.h"
#include "inspect/grammar.h"
#include "model/model.h"
#include "tests/experiment/fixture.h"

namespace intibah {
namespace {

TEST(Accuracy, HasWilsonsInterval) {
  using testing::DoubleNear;
  EXPECT_THAT((Accuracy{100, 80}.interval()),
              testing::ElementsAre(DoubleNear(0.7112, 1e-4), DoubleNear(0.8666, 1e-4)));
  EXPECT_THAT((Accuracy{10, 10}.interval()),
              testing::ElementsAre(DoubleNear(0.7225, 1e-4), DoubleNear(1, 1e-9)));
}

TEST_F(StoppedRun, APairIsRightIfItsGoodSentenceIsLikelierAndLeftOutIfTheTwoAreReadAlike) {
  const std::string likely = "نامت", unlikely = "نامت qzqzqz";
  const std::vector<MinimalPair> pairs{{likely, unlikely, "right"},
                                       {unlikely, likely, "wrong"},
                                       {likely, "نامـت", "equal", "", {"a.csv", 3}},
                                       {likely, unlikely, "right"}};
  const PairsTest test(pairs, model);
  EXPECT_EQ(test.equal_pairs(), Strings{"row 3 of a.csv"});
  for (const GrammarResult& result :
       {test.run(model.options), test.run_unigram(TokenFile(run.data().train()))}) {
    EXPECT_EQ(result.kinds.size(), 2);
    EXPECT_EQ(result.kinds.at("right").share(), 1);
    EXPECT_EQ(result.kinds.at("wrong").share(), 0);
    EXPECT_EQ(result.overall.pairs, 3);
  }
  const std::vector<MinimalPair> reordered{{"q z", "z q", ""}};
  EXPECT_EQ(PairsTest(reordered, model).run_unigram(TokenFile(run.data().train())).overall.right,
            0.5);
}

TEST_F(StoppedRun, ASampleEndsBeforeAStopStringOfWhichNothingIsWritten) {
  const SamplingSettings sampling{.max_tokens = 40, .ignore_end = true};
  const auto draw = [&](const Strings& stops) {
    std::string written;
    Sample sample =
        draw_sample(model, model.prompt(""), sampling, stops, [&](auto more) { written += more; });
    EXPECT_EQ(written, sample.text);
    return sample;
  };
  const std::string whole = draw({}).text;
  for (size_t at = 0; at + 9 < whole.size(); ++at) {
    const std::string stop = whole.substr(at, 9);
    const Sample sample = draw({"never", stop});
    EXPECT_EQ(sample.text, whole.substr(0, whole.find(stop)));
    EXPECT_EQ(sample.finish, Finish::stop);
  }
  const Sample held_back = draw({whole.substr(whole.size() - 4) + "never"});
  EXPECT_EQ(held_back.text, whole);
  EXPECT_EQ(held_back.finish, Finish::length);
}

TEST_F(StoppedRun, ASampleThatIsLongEnoughEndsWithItsSentence) {
  SamplingSettings sampling{.max_tokens = 3000, .temperature = 1.5, .ignore_end = true};
  const Sample whole = draw_sample(model, model.prompt(""), sampling, {}, [](auto) {});
  ASSERT_EQ(whole.ids.size(), 3000);
  sampling.enough_tokens = 20;
  const Sample sample = draw_sample(model, model.prompt(""), sampling, {}, [](auto) {});
  EXPECT_GE(sample.ids.size(), 20);
  EXPECT_EQ(sample.finish, Finish::length);
  ASSERT_TRUE(whole.text.starts_with(sample.text));
  const char after = whole.text.at(sample.text.size());
  const bool ends_line = after == '\n' || sample.text.ends_with('\n');
  EXPECT_TRUE(ends_line || (after == ' ' && sample.text.ends_with('.'))) << sample.text;
}

TEST_F(StoppedRun, ACopyIsTheLongestRunOfWordsWithinOneDocument) {
  TokenWriter writer(run.data().train(), model.tokenizer.vocab_size(),
                     model.tokenizer.fingerprint());
  for (const char* text : {"أ ب ج\nد هـ", "و ز أ ب"}) writer.append(model.encode(text), 1);
  writer.commit();
  const CopyFinder finder(run.root());
  EXPECT_EQ(finder.longest_run("أ ب س ج د هـ و ز"), (Strings{"ج", "د", "هـ"}));
  EXPECT_EQ(finder.longest_run("أب"), Strings());
}

TEST_F(StoppedRun, ACardIsReplacedOnlyWhileNobodyHasEditedIt) {
  run.write_results(R"({"steps":1,"best_step":1})", "first\n");
  run.write_results(R"({"steps":2,"best_step":1})", "second\n");
  EXPECT_TRUE(read_file(run.card()).starts_with("second"));
  write_file(run.card(), "My notes. " + read_file(run.card()));
  run.roll_back(20);
  EXPECT_FALSE(fs::exists(run.summary()));
  run.write_results("{}", "third\n");
  EXPECT_TRUE(read_file(run.card()).starts_with("My notes. second"));

  run.start(settings, run.data());
  EXPECT_FALSE(fs::exists(run.card())) << "it describes the model that was replaced";
  EXPECT_TRUE(read_file(run.root() / "replaced-README.md").starts_with("My notes. second"));
}

// A timed run, in which nobody chose the weight decay unless `config` does.
ComparedRun compared(const std::string& config, double bits, uint64_t text = 1) {
  Settings settings = settings_of(parse_config("minutes=5\n" + config, ""));
  return {.name = config, .settings = settings, .scores = {{"", bits, 1, text}}};
}

TEST(Comparison, GroupsSeedsWithTheirMeanAndDeviation) {
  ComparedRun faster = compared("seed=2\nsteps=7", 1.2);
  faster.settings.step.optimizer.weight_decay = 0.021;
  const Comparison all({compared("seed=1", 1.0), compared("seed=1\npositions='none'", 2.0), faster,
                        compared("seed=3\nweight-decay=0.022", 3.0)});
  EXPECT_EQ(all.groups_table(),
            (Table{{"setting", "runs", "bits_per_byte", "deviation"},
                   {"positions rotary, weight-decay 0.02", "2", "1.1000", "0.1414"}}));
  EXPECT_THAT(
      all.verdicts(),
      testing::ElementsAre(testing::HasSubstr("differ by 0.9000, and one seed cannot tell")));
  EXPECT_THAT(all.runs_table()[0], testing::IsSupersetOf({"positions", "seed", "steps"}));
  EXPECT_THAT(all.runs_table()[0], testing::Not(testing::Contains("layers")));
  EXPECT_EQ(all.warnings(), Strings());
  EXPECT_EQ(Comparison({compared("seed=1", 1), faster}).planned_differences(),
            Strings{"weight-decay"});
}

TEST(Comparison, ItsJsonSaysWhetherEachGapIsClear) {
  for (const double gap : {0.001, 0.1}) {
    const Comparison all({compared("seed=1", 1.000), compared("seed=2", 1.004),
                          compared("seed=1\nlayers=1", 1.000 + gap),
                          compared("seed=2\nlayers=1", 1.004 + gap)});
    const auto found = nlohmann::json::parse(all.json())["gaps"].at(0);
    EXPECT_EQ(found["ahead"], "layers 4");
    EXPECT_EQ(found["clear"], gap == 0.1);
  }
}

TEST(Comparison, TakesNoTwoRunsOfOneSeedForRepeats) {
  const Comparison all(
      {compared("seed=1", 1), compared("seed=1\nsteps=7", 2), compared("seed=2", 3)});
  EXPECT_EQ(all.groups_table().at(1), (Strings{"all runs", "2", "2.0000", "1.4142"}));
  EXPECT_THAT(all.warnings(), testing::ElementsAre(testing::HasSubstr("same settings and seed")));
}

TEST(Comparison, ALegendNamesTheRunWhereItsSettingsWouldNotFit) {
  ComparedRun far = compared("text=['" + std::string(80, 'a') + "']", 1);
  far.name = "far";
  EXPECT_EQ(Comparison({compared("text=['b']", 1), far}).figure().groups,
            (Strings{"text b", "far"}));
}

TEST(Comparison, WarnsOfOtherBytesAndNamesNoWinner) {
  const Comparison all({compared("layers=1", 1), compared("layers=2", 2, 2)});
  EXPECT_THAT(all.warnings(), testing::ElementsAre(testing::HasSubstr("different bytes")));
  EXPECT_EQ(all.verdicts(), Strings());
}

TEST(Comparison, KeepsEachTextApartInTheTableTheVerdictsAndTheFigure) {
  ComparedRun base = compared("layers=1", 0), tuned = compared("layers=2", 0);
  base.scores = {{"old", 1.0, 10}, {"new", 1.5, 30}};
  tuned.scores = {{"old", 1.2, 10}, {"new", 1.1, 30}};
  base.accuracy = 0.8;
  tuned.accuracy = 0.7;
  const Comparison all({base, tuned});
  EXPECT_EQ(all.runs_table()[0],
            (Strings{"run", "old", "new", "grammar", "parameters", "seconds", "layers"}));
  EXPECT_EQ(all.runs_table()[2], (Strings{"layers=2", "1.2000", "1.1000", "70.0", "0", "0", "2"}));
  using testing::HasSubstr;
  EXPECT_THAT(all.verdicts(),
              testing::ElementsAre(HasSubstr(R"(old: "layers 1" and "layers 2" differ by 0.2000)"),
                                   HasSubstr(R"(new: "layers 2" and "layers 1" differ by 0.4000)"),
                                   HasSubstr(R"("layers 1" and "layers 2" differ by 10.0)")));
  const Figure figure = all.figure();
  EXPECT_TRUE(figure.curves.empty());
  ASSERT_EQ(figure.plots.size(), 3);
  EXPECT_EQ(figure.plots[1].values, (std::vector<std::vector<double>>{{1.5}, {1.1}}));
  EXPECT_THAT(all.json(), HasSubstr(R"("bits_per_byte":1.375,"bytes":40)"));
}

}  // namespace
}  // namespace intibah
