#include "tests/cli/program.h"
#include "tests/inspect/page_data.h"

namespace intibah {
namespace {

TEST(Train, LearnsAndReportsWhatEvalFinds) {
  const Scratch folder;
  const json summary =
      json_of(training(folder / "run", 150) + Words{"--val", stories("vocalised")});
  EXPECT_EQ(summary["tokens"], 150 * 4 * 32);
  const json scored = json_of({"eval", folder / "run", stories("vocalised")});
  EXPECT_NEAR(scored["bits_per_byte"], summary["val_bits_per_byte"], 1e-6);
  const auto metrics = metrics_of(folder / "run");
  ASSERT_EQ(metrics.size(), 150);
  EXPECT_NEAR(metrics[0]["loss"], std::log(400), 0.2) << "an estimate of a uniform guess's";
  EXPECT_LT(metrics[149]["loss"], 4.2);
}

TEST(Train, OnLittleTextWrapsAroundWarnsAndKeepsTheBestModelAndTheLastFewCheckpoints) {
  const Scratch folder;
  const std::string text = read_file(short_text());
  const fs::path little = folder.write("little.txt", text.substr(0, text.find("\n\n", 3000))),
                 path = folder / "run";
  const Outcome outcome =
      succeed(training(path, 400, little) + Words{"--weight-decay", "0", "--eval-every", "25",
                                                  "--checkpoint-every", "25", "--json"});
  EXPECT_THAT(outcome.err, HasSubstr("may overfit"));
  const int best = json::parse(outcome.out)["best_step"];
  const auto metrics = metrics_of(path);
  ASSERT_LT(best, 350);
  EXPECT_GT(metrics.back()["epoch"], 5);
  for (const json& line : metrics)
    EXPECT_GE(line.value("val_loss", 99.0), metrics[best - 1]["val_loss"]);
  EXPECT_NEAR(json_of({"eval", path})["loss"], metrics[best - 1]["val_loss"], 1e-5);
  EXPECT_EQ(std::distance(fs::directory_iterator(path / "checkpoints"), {}), 3);
}

TEST(Train, ATimedRunChoosesItsModelAndRepeatsFromItsConfig) {
  const Scratch folder;
  const Outcome outcome =
      succeed({"train", short_text(), "-o", folder / "timed", "--minutes", "0.02", "--json"});
  for (const char* line : {"\nlayers = 2\n", "\nweight-decay = 0.8\n", "\nmax-epochs = 16\n"}) {
    EXPECT_THAT(read_file(folder / "timed/config.toml"), HasSubstr(line));
  }
  EXPECT_EQ(
      json_of({"train", "--config", folder / "timed/config.toml", "-o", folder / "again"})["steps"],
      json::parse(outcome.out)["steps"]);
  EXPECT_EQ(recorded(folder / "again", "weight-decay"), "0.8");
  const Words job{"train", "--config", folder / "timed/config.toml", "-o", folder / "job", "--seed",
                  "2",     "--resume"};
  const json first = json_of(job);
  EXPECT_EQ(json_of(job), first);
  EXPECT_EQ(json_of({"compare", folder / "timed", folder / "job"})["groups"].size(), 1);
}

TEST(Train, LearnsAShortListOfNamesByDefault) {
  const Scratch folder;
  std::string names;
  for (const char* first : {"س", "ن", "ر", "ج", "ح", "ك"}) {
    for (const char* middle : {"ام", "ال", "مي", "لي", "عي"}) {
      for (const char* last : {"م", "ر", "دة", "لة"})
        names += std::format("{}{}{}\n", first, middle, last);
    }
  }
  const json summary = json_of(
      {"train", folder.write("names.txt", names), "--split-on", "line", "-o", folder / "run"});
  EXPECT_GE(summary["steps"], 64);
  // A name is one of 120, and has 8 or 10 bytes, so no model can score under about 0.75.
  EXPECT_LT(summary["val_bits_per_byte"], 1.6);
}

TEST(Train, HasOneRecipeHoweverItIsAskedFor) {
  const Scratch folder;
  const auto trained = [&](const std::string& name, const Words& words) {
    succeed(Words{"train", "-o", folder / name} + words);
    return folder / name;
  };
  const fs::path flags = trained("flags", {short_text(), "--steps", "3"});
  succeed({"prepare", short_text(), "-o", folder / "data"});
  for (const fs::path& other :
       {trained("file", {short_text(), "--config", folder.write("a.toml", "steps = 3")}),
        trained("prepared", {folder / "data", "--steps", "3"})})
    EXPECT_TRUE(same_weights(flags / "model", other / "model")) << other;

  const fs::path preset = trained("preset", {short_text(), "--preset", "tiny", "--steps", "1"});
  EXPECT_EQ(recorded(preset, "softmax") + recorded(preset, "rows"), R"("sampled""letters")");
  const fs::path full = trained("full", {short_text(), "--steps", "3", "--softmax", "full"});
  EXPECT_EQ(read_file(full / "model/tokenizer.model"), read_file(flags / "model/tokenizer.model"));
  EXPECT_EQ(json_of({"compare", flags, full})["runs"][1]["settings"], json({{"softmax", "full"}}));
  EXPECT_EQ(recorded(trained("sized", {short_text(), "--layers", "1", "--minutes", "0.001"}),
                     "max-epochs"),
            "16");
}

TEST(Train, FindsARealBestInARunOfFarTooManyEpochsAndEndsWithASmallFolder) {
  const Scratch folder;
  const std::string text = read_file(short_text());
  const fs::path path = folder / "run";
  const json summary =
      json_of({"train", folder.write("little.txt", text.substr(0, text.find("\n\n", 6000))), "-o",
               path, "--layers", "1", "--context", "16", "--vocab-size", "1000", "--batch-size",
               "16", "--steps", "1500"});
  EXPECT_LT(summary["best_step"], 300) << "before the first fifth";
  const double pieces = json::parse(read_file(path / "data/data.json"))["vocab_size"];
  EXPECT_LT(summary["val_loss"], std::log(pieces)) << "better than a uniform guess";
  EXPECT_GT(metrics_of(path).back()["val_loss"], summary["val_loss"].get<double>() + 1);
  EXPECT_GT(std::ranges::count_if(metrics_of(path),
                                  [](const json& line) { return line.contains("val_loss"); }),
            10);
  const auto bytes_in = [](const fs::path& root) {
    double bytes = 0;
    for (const auto& entry : fs::recursive_directory_iterator(root))
      bytes += entry.is_regular_file() && entry.path().extension() == ".safetensors"
                   ? entry.file_size()
                   : 0;
    return bytes;
  };
  EXPECT_LT(bytes_in(path) / bytes_in(path / "model"), 6);
}

TEST(Train, InitWarnsOnlyIfTheBaseHasLearntTheValidationText) {
  const Scratch folder;
  const Words tuning{
      "train",   short_text(), stories("vocalised"), "-o", folder / "run", "--init", trained_run(),
      "--steps", "1",          "--overwrite"};
  EXPECT_THAT(succeed(tuning).err, testing::Not(HasSubstr("has learnt")));
  const std::string learnt = json_of({"prepare", short_text(), "--preview", "1"})["text"];
  EXPECT_THAT(succeed(tuning + Words{"--val", folder.write("val.txt", learnt)}).err,
              HasSubstr("has learnt 100%"));
}

TEST(Train, InitWarnsOfTextThatTheBaseLearntManyTimesAndOfAWorseModel) {
  const Scratch folder;
  const std::string learnt = json_of({"prepare", short_text(), "--preview", "1"})["text"];
  std::string copies;
  for (int copy = 0; copy < 20; ++copy) copies += learnt + "\n\n";
  succeed(training(folder / "base", 100, folder.write("copies.txt", copies)) +
          Words{"--keep-duplicates", "--val", stories("vocalised")});
  const Words tuning{"train",  stories("vocalised"), "--val",   folder.write("val.txt", learnt),
                     "--init", folder / "base",      "--steps", "30"};
  const Outcome tuned = succeed(tuning + Words{"-o", folder / "run"});
  EXPECT_THAT(tuned.err, HasSubstr("has learnt 100%"));
  EXPECT_THAT(tuned.err, HasSubstr("scores worse"));
  const Outcome tie = succeed(tuning + Words{"-o", folder / "tie", "--learning-rate", "1e-8"});
  EXPECT_THAT(tie.err, testing::Not(HasSubstr("scores worse")));
}

TEST(Train, TakesPreparedDataAndStandardInputAsItTakesAFile) {
  const Scratch folder;
  EXPECT_EQ(json_of({"prepare", short_text(), "-o", folder / "data", "--vocab-size",
                     "400"})["vocab_size"],
            400);
  succeed(training(folder / "prepared", 200, folder / "data"));
  succeed(training(folder / "piped", 200, "-"), {read_file(short_text())});
  for (const char* name : {"prepared", "piped"})
    EXPECT_TRUE(same_weights(checkpoint(folder / name, 200), checkpoint(trained_run(), 200)));
  EXPECT_THAT(run(training(folder / "no", 1, folder / "data") + Words{"--strip-diacritics"}),
              fails(2, "already prepared"));
}

TEST(Train, FlagsBeatTheFileWhichBeatsThePreset) {
  const Scratch folder;
  const fs::path file = folder.write("mine.toml",
                                     "\xEF\xBB\xBFpreset = 'small'\r\nlayers = 1\r\nbatch_size = "
                                     "9\r\nwidth = 64\r\nminutes = 9\r\n");
  fs::copy(short_text(), folder / "[كتب]");
  succeed({"train", folder / "[كتب]", "-o", folder / "run", "--config", file, "--batch-size", "010",
           "--steps", "1"});
  for (const char* line : {"\nlayers = 1\n", "\nheads = 2\n", "\nbatch-size = 10\n",
                           "\ncontext = 256\n", "\nsteps = 1\n", "[كتب]\"]"}) {
    EXPECT_THAT(read_file(folder / "run/config.toml"), HasSubstr(line));
  }
}

TEST(Train, RefusesSettingsThatCannotWork) {
  const Scratch folder;
  for (const auto& [flags, status, message] : std::vector<std::tuple<Words, int, std::string>>{
           {{"--heads", "5"}, 2, "multiple of --heads"},
           {{"--steps", "0"}, 2, "needs a length"},
           {{"--minutes", "1"}, 2, "not both"},
           {{"--dropout", "nan"}, 2, "from 0 to"},
           {{"--batch-size", "٤"}, 2, "whole number"},
           {{"--optimizer", "sgd"}, 2, "muon|adamw"},
           {{"--preset", "huge"}, 2, "tiny|small|base"},
           {{"--attention", "linear", "--dropout", "0.1"}, 2, "linear attention"},
           {{"--vocab-size", "100"}, 2, "or more"},
           {{"--colour"}, 2, "--colour"},
           {{"--config", folder.write("a.toml", "layer = 2")}, 2, "'layer' is not a setting"},
           {{"--config", folder.write("b.toml", "\nlayers = ")}, 2, "line 2"},
           {{"--config", folder.write("c.toml", "layers = 1.5")}, 2, "c.toml"},
           {{"--width", "65536", "--layers", "500"}, 1, "GB of memory"},
           {{"--device", "cuda"}, 1, "no GPU"},
           {{"--context", "20000"}, 1, "at least 20001"}}) {
    EXPECT_THAT(run(training(folder / "run", 5) + flags), fails(status, message)) << flags[0];
  }
  succeed(training(folder / "run", 1));  // None of them left a run behind.
}

TEST(Train, OverwritesNothingUnasked) {
  const Scratch folder;
  const fs::path path = folder / "run";
  succeed(training(path, 2));
  EXPECT_THAT(run(training(path, 2)),
              testing::AllOf(fails(1, "--resume"), fails(1, "--overwrite")));
  EXPECT_THAT(run(training(path, 3, folder / "typo.txt") + Words{"--overwrite"}),
              fails(1, "typo.txt"));
  EXPECT_THAT(run(training(path, 3) + Words{"--overwrite", "--init", path}),
              fails(1, "would be replaced"));
  EXPECT_TRUE(fs::exists(checkpoint(path, 2)));
  folder.write("run/data/notes.txt", "mine");
  succeed(training(path, 3) + Words{"--overwrite"});
  EXPECT_FALSE(fs::exists(checkpoint(path, 2)));
  EXPECT_EQ(read_file(path / "data/notes.txt"), "mine");

  folder.write("project/model/thesis.txt", "mine");
  EXPECT_THAT(run(training(folder / "project", 1) + Words{"--overwrite"}), fails(1, "not a run"));
  EXPECT_THAT(run({"demo", "-o", folder / "project"}), fails(1, "something else"));
}

TEST(Train, InitGoesOnFromAModelWithItsTokenizer) {
  const Scratch folder;
  const Words tuning{"train",  stories("home"), "-o",      folder / "run",
                     "--init", trained_run(),   "--steps", "3"};
  EXPECT_THAT(run(tuning + Words{"--width", "64"}), fails(2, "cannot change"));
  succeed(tuning + Words{"--context", "48"});
  EXPECT_LT(metrics_of(folder / "run")[0]["loss"], std::log(400) - 1);
  EXPECT_THAT(read_file(folder / "run/config.toml"), HasSubstr("learning-rate = 0.005\n"));
  EXPECT_EQ(read_file(folder / "run/model/tokenizer.json"),
            read_file(trained_run() / "model/tokenizer.json"));

  succeed({"prepare", stories("home"), "-o", folder / "data", "--vocab-size", "400"});
  EXPECT_THAT(run({"train", folder / "data", "-o", folder / "other", "--init", trained_run()}),
              fails(1, "another tokenizer"));
}

TEST(Train, WithCountFeaturesResumesToTheSameWeights) {
  const Scratch folder;
  const Words call =
      training(folder / "run", 20) + Words{"--rows", "counts", "--checkpoint-every", "10"};
  succeed(call);
  fs::rename(checkpoint(folder / "run", 20), folder / "unbroken");
  EXPECT_THAT(succeed(call + Words{"--resume"}).err, HasSubstr("Going on from step 10"));
  EXPECT_TRUE(same_weights(checkpoint(folder / "run", 20), folder / "unbroken"));
}

TEST(Train, ResumesRepeatsAndFineTunes) {
  const Scratch folder;
  const fs::path path = folder / "run";
  const json summary = json_of(training(path, 100) + Words{"--checkpoint-every", "50"});
  EXPECT_NEAR(json_of({"eval", path})["loss"], summary["val_loss"], 1e-6);
  EXPECT_LT(summary["val_loss"], 4.5);

  succeed({"train", "--config", path / "config.toml", "-o", folder / "again"});
  EXPECT_TRUE(same_weights(checkpoint(path, 100), checkpoint(folder / "again", 100)));
  fs::remove_all(checkpoint(folder / "again", 100));
  EXPECT_THAT(succeed({"train", "-o", folder / "again", "--resume"}).err, HasSubstr("step 50"));
  EXPECT_TRUE(same_weights(checkpoint(path, 100), checkpoint(folder / "again", 100)));

  const json unmoved =
      json_of(training(folder / "tuned", 1) + Words{"--init", path, "--learning-rate", "0"});
  EXPECT_NEAR(unmoved["val_loss"], summary["val_loss"], 1e-6);
}

TEST(Train, InitScoresTheNewTextFirstAndLittleTextIsAdvisedToUseIt) {
  const Scratch folder;
  const Words tuning{"train",  stories("egyptian"),  "-o",      folder / "run",
                     "--init", trained_run(),        "--steps", "20",
                     "--val",  stories("vocalised"), "--resume"};
  const Outcome tuned = succeed(tuning);
  const double before = json_of({"eval", trained_run(), stories("vocalised")})["bits_per_byte"];
  EXPECT_THAT(tuned.out, HasSubstr(std::format("against {:.3f} before", before)));
  EXPECT_NEAR(json_of(tuning)["initial_bits_per_byte"], before, 1e-6) << "after a resume too";
  EXPECT_THAT(tuned.err, testing::Not(HasSubstr("--init")));

  const Outcome fresh = succeed(training(folder / "fresh", 1) + Words{"--json"});
  EXPECT_THAT(fresh.err, HasSubstr("--init MODEL"));
  EXPECT_FALSE(json::parse(fresh.out).contains("initial_bits_per_byte"));
}

TEST(Demo, WritesSamplesAndAPageAndCanBeRunAgain) {
  const Scratch folder;
  const Words demo{"demo", "-o", folder / "demo", "--minutes", "0.03"};
  const Outcome first = succeed(demo);
  EXPECT_THAT(first.out, HasSubstr("ال"));
  const json page = page_data(read_file(folder / "demo/attention.html"));
  const json& example = page["live"]["examples"].at(0);
  EXPECT_EQ(example["text"], "دخلت القطة الحديقة وهي");
  EXPECT_EQ(example["head"],
            page["opening"]["layer"].dump() + '.' + page["opening"]["head"].dump());
  EXPECT_EQ(page["live"]["generated"], true);
  EXPECT_EQ(read_file(folder / "demo/generated-sentences.txt").find("القطة الحديقة"),
            std::string::npos);
  EXPECT_EQ(succeed(demo).out, first.out);
  const std::string text = read_file(folder / "demo/stories.txt");
  EXPECT_THAT(text, testing::StartsWith("في يوم من الأيام، كانت ليلى تجلس قرب النافذة"));
  EXPECT_EQ(text.find("القطة تحت المطر\n"), std::string::npos) << "that story's title";
}

TEST(Example, LearnsAndWritesWordsOfItsText) {
  // The launcher runs the example in place of the program, whose path it gets as $0.
  const std::string out =
      succeed({short_text(), "201"}, {.launcher = {"/bin/sh", "-c", "exec '" EXAMPLE "' \"$@\""}})
          .out;
  EXPECT_LT(std::stod(out.substr(out.rfind("loss") + 4)), 3);
  std::istringstream sample(out.substr(out.find("في الصباح")));
  const std::string text = read_file(short_text());
  int words = 0, known = 0;
  for (std::string word; sample >> word; ++words) {
    if (text.find(word) != std::string::npos) ++known;
  }
  EXPECT_GT(known, 0.8 * words) << out;
}

}  // namespace
}  // namespace intibah
