// No command loses a user's work, ignores what was asked, or lets text act on the terminal.
#include "tests/cli/program.h"

namespace intibah {
namespace {

fs::path copy_of_trained_run(const Scratch& folder) {
  fs::copy(trained_run(), folder / "run", fs::copy_options::recursive);
  return folder / "run";
}

TEST(LostWork, ARunWithoutCheckpointsKeepsItsModel) {
  const Scratch folder;
  const fs::path path = copy_of_trained_run(folder);
  fs::remove_all(path / "checkpoints");
  EXPECT_EQ(json_of(training(path, 200) + Words{"--resume"})["steps"], 200);
  EXPECT_THAT(run(training(path, 300) + Words{"--resume"}), fails(1, "--init"));
  fs::resize_file(path / "metrics.jsonl", 1000);
  EXPECT_THAT(run({"train", "-o", path, "--resume"}), fails(1, "would delete its model"));
  EXPECT_TRUE(same_weights(path / "model", trained_run() / "model"));
}

TEST(LostWork, NoOutputGoesIntoARunOrOverItsText) {
  const Scratch folder;
  const fs::path corpus =
                     folder.write("corpus.json", json{{"text", read_file(short_text())}}.dump()),
                 path = folder / "run";
  succeed(training(path, 1, corpus));
  EXPECT_THAT(run({"attention", path, "--text", "في", "-o", corpus}), fails(1, "--overwrite"));
  EXPECT_THAT(run({"explain", "-o", path / "report.html"}), fails(1, "part of"));
  EXPECT_THAT(run({"prepare", stories("home"), "-o", path / "data"}),
              fails(1, "belongs to the run"));
  EXPECT_THAT(run(training(path / "model", 1)), fails(1, "belongs to the run"));
  EXPECT_THAT(run({"prepare", stories("home"), "-o", path}), fails(1, "holds a run"));
  fs::copy(path / "model", folder / "bare");
  EXPECT_THAT(run({"train", corpus, "-o", folder / "bare", "--init", folder / "bare"}),
              fails(1, "holds a model"));
}

TEST(LostWork, ATableIsReplacedOnlyByTheCommandThatWroteItAndIsNotReadBack) {
  const Scratch folder;
  const std::string table = "text,sen,wrong_sen\nقمر,في,من\n";
  const fs::path mine = folder.write("in/mine.csv", table), result = folder / "in/result.csv";
  const std::vector<Words> commands{{"eval", trained_run(), folder / "in"},
                                    {"grammar", trained_run(), folder / "in"},
                                    {"compare", trained_run()}};
  for (const Words& command : commands) {
    EXPECT_THAT(run(command + Words{"-o", mine}), fails(1, "--overwrite"));
    if (fs::exists(result)) {
      EXPECT_THAT(run(command + Words{"-o", result}), fails(1, "did not write it"));
    }
    succeed(command + Words{"-o", result, "--overwrite"});
    const std::string first = read_file(result);
    succeed(command + Words{"-o", result});
    EXPECT_EQ(read_file(result), first) << command[0];
  }
  EXPECT_EQ(read_file(mine), table);
  for (int n = 0; n < 2; ++n)
    succeed({"attention", trained_run(), "--text", "في", "-o", folder / "maps.json"});
}

TEST(LostWork, ResumeStartsNothingAgainThatHadBegunAndNoticesAKilledOverwrite) {
  const Scratch folder;
  const fs::path path = copy_of_trained_run(folder);
  const Words resume{"train", "-o", path, "--resume"};
  Process overwriting({"train", kAllStories, "-o", path, "--overwrite"});
  ASSERT_TRUE(overwriting.runs_until([&] { return fs::exists(path / "overwrite.partial"); }));
  overwriting.send(SIGKILL);
  overwriting.wait();
  EXPECT_THAT(run(resume), fails(1, "--overwrite was interrupted"));
  fs::remove(path / "overwrite.partial");
  EXPECT_EQ(json_of(resume)["steps"], 200);

  for (const char* name : {"model", "checkpoints"}) fs::remove_all(path / name);
  EXPECT_THAT(run(resume), fails(1, "are gone"));
  EXPECT_TRUE(fs::exists(path / "snapshots/step-000036"));
}

TEST(Config, OnOtherTextOrWithInitIsPlannedAgainAndSaysWhatChanged) {
  const Scratch folder;
  succeed({"train", kAllStories, "-o", folder / "first", "--minutes", "0.01"});
  const Words again{"train", short_text(), "--config", folder / "first/config.toml", "-o"};
  EXPECT_THAT(succeed(again + Words{folder / "other"}).err,
              testing::AllOf(HasSubstr("steps by the clock"), HasSubstr("vocab-size")));
  EXPECT_LE(metrics_of(folder / "other").back()["epoch"], 17);
  succeed(again + Words{folder / "tuned", "--init", trained_run()});
  EXPECT_EQ(recorded(folder / "tuned", "max-epochs"), "4");
  EXPECT_EQ(recorded(folder / "tuned", "width"), "32");
  EXPECT_NE(recorded(folder / "tuned", "weight-decay"), "0.02");
}

TEST(LostWork, TheDemoLeavesFilesOfItsOwnNames) {
  const Scratch folder;
  for (const char* name : {"stories.txt", "attention.html"}) folder.write(name, "mine");
  succeed({"demo", "-o", folder.path(), "--minutes", "0.001", "--overwrite"});
  for (const char* name : {"stories.txt", "attention.html"})
    EXPECT_EQ(read_file(folder / name), "mine");
  EXPECT_TRUE(fs::exists(folder / "attention-2.html"));
}

TEST(LostWork, ARunOutlivesTheReaderOfItsMessages) {
  const Scratch folder;
  succeed(training(folder / "run", 100),
          {.launcher = {"/bin/bash", "-o", "pipefail", "-c", R"("$0" "$@" 2>&1 | true)"}});
  EXPECT_TRUE(fs::exists(checkpoint(folder / "run", 100)));
}

TEST(TimedRun, DoesNotCountTimeThatItSpentSuspended) {
  const Scratch folder;
  const fs::path path = folder / "run";
  Process trainer({"train", short_text(), "-o", path, "--minutes", "9", "--max-epochs", "0",
                   "--layers", "1", "--width", "32"});
  ASSERT_TRUE(trainer.runs_until([&] {
    return fs::exists(path / "data/data.json") && !fs::is_empty(path / "metrics.jsonl");
  }));
  trainer.send(SIGSTOP);
  std::this_thread::sleep_for(std::chrono::seconds(3));
  trainer.send(SIGCONT);
  const auto logged = fs::file_size(path / "metrics.jsonl");
  ASSERT_TRUE(
      trainer.runs_until([&] { return fs::file_size(path / "metrics.jsonl") > logged + 400; }));
  trainer.send(SIGHUP);
  EXPECT_EQ(trainer.wait().status, 128 + SIGHUP);
  const auto metrics = metrics_of(path);
  for (size_t i = 1; i < metrics.size(); ++i)
    EXPECT_LT(metrics[i]["seconds"].get<double>() - metrics[i - 1]["seconds"].get<double>(), 3);
}

TEST(IgnoredFlags, AreRefusedWithTheReason) {
  const Scratch folder;
  const fs::path path = folder / "run", model = trained_run();
  for (const auto& [arguments, message] : std::vector<std::pair<Words, std::string>>{
           {training(path, 1) + Words{"--window", "8"}, "--attention window"},
           {training(path, 1) + Words{"--max-epochs", "2"}, "timed run"},
           {{"train", short_text(), "-o", path, "--init", model, "--preset", "small"},
            "another shape"},
           {{"train", "-o", path, "--config", model / "config.toml", "--preset", "small"},
            "no effect"},
           {{"prepare", short_text(), "-o", path, "--tokenizer", model, "--vocab-size", "500"},
            "has 400 pieces"},
           {{"tokenize", model, "--text", "a", "--text", "b"}, "--text"},
           {{"eval", model, checkpoint(model, 100), short_text()}, "takes one model"}}) {
    EXPECT_THAT(run(arguments), fails(2, message));
  }
  const std::string samples = succeed({"sample", model, "--prompt", "[كتب]", "--prompt", "{}"}).out;
  EXPECT_THAT(samples, testing::AllOf(testing::StartsWith("[كتب]"), HasSubstr("\n{}")));
}

TEST(Config, SaysHowPreparedDataWasCleanedAndRepeatsWithAnyFileName) {
  const Scratch folder;
#ifdef __APPLE__  // Its file system takes only UTF-8 names.
  const fs::path data = folder / "نص";
#else
  const fs::path data = folder / "\xE4\xD5";  // In Windows-1256.
#endif
  succeed({"prepare", short_text(), "-o", data, "--strip-diacritics", "--vocab-size", "400"});
  succeed(training(folder / "run", 2, data));
  EXPECT_THAT(read_file(folder / "run/config.toml"), HasSubstr("strip-diacritics = true"));
  succeed({"train", "--config", folder / "run/config.toml", "-o", folder / "again"});
  EXPECT_TRUE(same_weights(folder / "run/model", folder / "again/model"));
}

TEST(Attention, TakesNoTwoRunsForCheckpointsOfOne) {
  const Scratch folder;
  succeed(training(folder / "other", 200) + Words{"--learning-rate", "0.01"});
  const Words page{"--text", "في", "-o", folder / "page.html"};
  EXPECT_THAT(run(Words{"attention", trained_run(), folder / "other"} + page),
              fails(1, "differ in learning-rate"));
  EXPECT_THAT(succeed(Words{"attention", trained_run(), checkpoint(trained_run(), 100)} + page).err,
              testing::Not(HasSubstr("warning")));
}

TEST(Terminal, ShowsEscapesAsText) {
  const std::string escapes = "\x1b]0;title\a\u009b2J";
  for (const Words& arguments : {Words{"sample", trained_run(), "--prompt", escapes},
                                 {"tokenize", trained_run(), "--text", escapes},
                                 {"tokenize", trained_run(), "--text", escapes, "--json"},
                                 {"attention", trained_run(), "--text", escapes},
                                 {"eval", trained_run(), escapes}}) {
    const Outcome outcome = run(arguments);
    const std::string shown = outcome.out + outcome.err;
    EXPECT_THAT(shown, testing::AnyOf(HasSubstr("\\u001b"), HasSubstr("U+001B"))) << arguments[0];
    for (const char* raw : {"\x1b", "\a", "\u009b"})
      EXPECT_THAT(shown, testing::Not(HasSubstr(raw)));
  }
}

}  // namespace
}  // namespace intibah
