// The commands of an experiment, from scoring a sentence to extending a run.
#include <numeric>

#include "tests/cli/program.h"

namespace intibah {
namespace {

std::vector<json> lines_of(const Words& arguments, const Launch& launch = {}) {
  std::vector<json> lines;
  std::istringstream text(succeed(arguments + Words{"--json"}, launch).out);
  for (std::string line; std::getline(text, line);) lines.push_back(json::parse(line));
  return lines;
}

TEST(Eval, EachDocumentScoresAsItDoesAloneEvenPastTheContext) {
  std::string long_text;
  for (int n = 0; n < 20; ++n) long_text += n > 0 ? " نامت القطة في البيت." : "نامت";
  const auto lines =
      lines_of({"eval", trained_run(), "-", "--each", "--per-token"}, {long_text + "\n\nجمـــيل"});
  ASSERT_EQ(lines.size(), 2);
  EXPECT_EQ(lines[1]["text"], "جميل");
  const json alone = json_of({"eval", trained_run(), "-"}, {long_text});
  EXPECT_GT(alone["tokens"], 64);
  EXPECT_EQ(lines[0]["tokens"], alone["tokens"]);
  EXPECT_EQ(lines[0]["pieces"].size(), alone["tokens"]);
  EXPECT_NEAR(lines[0]["bits_per_byte"], alone["bits_per_byte"], 1e-5);
  const std::vector<double> each = lines[0]["log_probabilities"];
  EXPECT_NEAR(lines[0]["log_probability"], std::accumulate(each.begin(), each.end(), 0.0), 1e-4);
}

TEST(Eval, ARunScoresOnItsOwnValidationTextWhatItsSummaryAndCardSay) {
  const double bits = json::parse(read_file(trained_run() / "summary.json"))["val_bits_per_byte"];
  EXPECT_NEAR(json_of({"eval", trained_run()})["bits_per_byte"], bits, 1e-6);
  const std::string card = read_file(trained_run() / "model/README.md");
  EXPECT_THAT(card, HasSubstr(std::format("| {:.3f} |", bits)));
  EXPECT_THAT(card, testing::Not(testing::AnyOf(HasSubstr("قصص"), HasSubstr("نصوص عربية"))));
  const Scratch folder;
  fs::copy(trained_run() / "model", folder / "model");
  EXPECT_THAT(run({"eval", folder / "model"}), fails(2, "Name the text"));
}

TEST(Eval, AStrayOrNoBreakSpaceChangesNoSentencesScore) {
  const auto lines = lines_of({"eval", trained_run(), "-", "--each", "--split-on", "line"},
                              {"نامت القطة\nنامت القطة \n\u00A0نامت\u00A0القطة\u00A0\u200F"});
  ASSERT_EQ(lines.size(), 3);
  for (const json& line : lines)
    EXPECT_NEAR(line["log_probability"], lines[0]["log_probability"], 1e-4);
}

TEST(Eval, WritesARowForEachWordBesideTheUsersColumns) {
  const Scratch folder;
  const Words eval{
      "eval", trained_run(), "--field", "sentence",
      folder.write("in.csv", "word,shift,sentence\n=A1,-1,\"نامت  هنا،\"\n,2,\nb,3,قمر\n")};
  const auto lines = lines_of(eval + Words{"--per-word"});
  ASSERT_EQ(lines.size(), 2);
  EXPECT_EQ(lines[1]["columns"], json({{"word", "b"}, {"shift", "3"}}));
  const auto cells = [&](int line, int word) {
    const json& one = lines[line]["words"][word];
    return std::format("{:.4f},{},{:.4f}", one["surprisal"].get<double>(),
                       one["expected"].get<std::string>(), one["unigram_surprisal"].get<double>());
  };
  EXPECT_THAT(succeed(eval + Words{"--per-word", "-o", folder / "out.csv"}).err,
              HasSubstr("no text: line 3"));
  EXPECT_EQ(
      read_file(folder / "out.csv"),
      std::format("\uFEFFrow,word.1,shift,position,word,surprisal,expected,unigram_surprisal\n"
                  "1,'=A1,-1,1,نامت,{}\n1,'=A1,-1,2,هنا،,{}\n3,b,3,1,قمر,{}\n",
                  cells(0, 0), cells(0, 1), cells(1, 0)));
  succeed(eval + Words{"-o", folder / "out.csv"});
  EXPECT_THAT(read_file(folder / "out.csv"),
              HasSubstr(std::format("\n3,b,3,قمر,{},{:.4f},", lines[1]["tokens"].get<int>(),
                                    lines[1]["log_probability"].get<double>())));
  EXPECT_THAT(run(eval + Words{"-o", folder / "in.csv"}), fails(1, "--overwrite"));
  EXPECT_THAT(run(eval + Words{"-o", folder / "out.xlsx"}), fails(2, ".csv"));
}

TEST(Grammar, WritesARowForEachPairAndNamesThoseThatItLeavesOut) {
  const Scratch folder;
  const Words grammar{"grammar", trained_run(),
                      folder.write("a.csv", "sen,wrong_sen\nجميل,جمـيل\n")};
  const json none = json_of(grammar);
  EXPECT_EQ(json::array({none["pairs"], none["equal_pairs"], none["accuracy"]}),
            json::parse("[0, 1, null]"));
  const Outcome both =
      succeed(grammar + Words{folder.write("b.csv", "id,sen,wrong_sen\n7,في,في qzqz\n"), "-o",
                              folder / "out.csv"});
  EXPECT_THAT(both.err, HasSubstr("row 1 of " + grammar[2]));
  EXPECT_THAT(read_file(folder / "out.csv"),
              testing::ContainsRegex(
                  "file,row,sen,wrong_sen,id,good_log_probability,bad_log_probability,right\n"
                  ".*a.csv,1,جميل,جمـيل,,-[0-9.]+,-[0-9.]+,\n.*b.csv,1,في,في "
                  "qzqz,7,-[0-9.]+,-[0-9.]+,1\n"));
}

TEST(Grammar, AUnigramIsAtChanceAndHeadsFindsWhatAblationDoes) {
  const json ablated = json_of({"grammar", trained_run(), "--ablate", "1.0"});
  EXPECT_EQ(ablated["pairs"], 1176);
  ASSERT_EQ(ablated["kinds"].size(), 14);
  const json head = json_of({"heads", trained_run(), "--pairs", "built-in"})["heads"][2];
  EXPECT_EQ(head["accuracy_without"], ablated["accuracy"]);
  for (size_t n = 0; const json& kind : ablated["kinds"]) {
    EXPECT_NEAR(kind["unigram_accuracy"], 0.5, 0.02) << kind;
    EXPECT_EQ(head["kinds"][n++]["accuracy_without"], kind["accuracy"]);
  }
}

TEST(Why, AHeadsEffectIsWhatAblatingItDoesAndBadWordsAreRefused) {
  const Words why{"why", trained_run(), "--text", "نامت القطة ", "--word"};
  const Words asked = why + Words{"الصغيرة", "--instead", "الصغير"};
  const json found = json_of(asked);
  const double margin = found["margin"],
               without = json_of(asked + Words{"--ablate", "1.0"})["margin"];
  EXPECT_NEAR(
      margin,
      std::log(found["probability"].get<double>() / found["instead_probability"].get<double>()),
      1e-6);
  EXPECT_NEAR(found["heads"][2]["effect"], margin - without, 1e-4);
  EXPECT_EQ(found["words"].size(), 2);
  EXPECT_EQ(found["words"][1]["word"], "القطة");
  EXPECT_THAT(succeed(asked).out, testing::StartsWith(found["verdict"].get<std::string>()));
  EXPECT_EQ(json_of(why + Words{"الصغيرة"})["probability"], found["probability"]);
  EXPECT_EQ(json_of({"why", trained_run(), "--text", "", "--word", "في"})["words"], json::array());
  EXPECT_THAT(run(why + Words{" "}), fails(2, "begins with a letter"));
  EXPECT_THAT(run(why + Words{"جميل", "--instead", "جمـيل"}), fails(2, "alike"));
  EXPECT_THAT(run(why + Words{std::string(40, 'x')}), fails(1, "the limit is 32"));
}

TEST(Why, SignsAreForTheLikelierWordInTheTerminalAndForTheAskedOneInJson) {
  const Words why{"why", trained_run(), "--text", "نامت القطة"};
  const Words forwards = why + Words{"--word", "في", "--instead", "ڤيلا"};
  const Words backwards = why + Words{"--word", "ڤيلا", "--instead", "في"};
  const auto margins_and_effects = [](const Words& arguments) {
    const std::string text = succeed(arguments).out;
    return text.substr(text.find("The margin"));
  };
  EXPECT_EQ(margins_and_effects(forwards), margins_and_effects(backwards));
  const json found = json_of(backwards);
  EXPECT_LT(found["margin"], 0);
  EXPECT_EQ(found["prior_margin"], json_of({"why", trained_run(), "--text", "", "--word", "ڤيلا",
                                            "--instead", "في"})["margin"]);
  EXPECT_THAT(found["notes"].dump(), testing::ContainsRegex("hardly knows .*«ڤيلا»"));
  EXPECT_THAT(
      succeed(forwards + Words{"--ablate", "1.0"}).out,
      testing::AllOf(testing::StartsWith("With 1.0 off, the model"),
                     HasSubstr("with every head on"), testing::ContainsRegex("layer 1 +off")));
}

TEST(Vowels, AModelThatHasSeenHardlyAnyReadsTypedTextWithoutThemAndSaysSo) {
  const Scratch folder;
  const char *bare = "نامت القطة", *vocalised = "نَامَتِ الْقِطَّةُ";
  const auto why = [](const fs::path& model, const char* text) {
    return json_of({"why", model, "--text", text, "--word", "في"});
  };
  EXPECT_EQ(why(trained_run(), vocalised)["margin"], why(trained_run(), bare)["margin"]);
  EXPECT_THAT(why(trained_run(), vocalised)["notes"].dump(), HasSubstr("without them"));
  const Outcome sample = succeed({"sample", trained_run(), "--prompt", vocalised});
  EXPECT_EQ(sample.out, succeed({"sample", trained_run(), "--prompt", bare}).out);
  EXPECT_THAT(sample.err, HasSubstr("without them"));
  const Outcome grammar =
      succeed({"grammar", trained_run(),
               folder.write("a.csv", std::format("sen,wrong_sen\n{},{}\n", bare, vocalised))});
  EXPECT_THAT(grammar.err, testing::AllOf(HasSubstr("without them"), HasSubstr("left out")));

  const Outcome scored = succeed({"eval", trained_run(), "-", "--each"}, {vocalised});
  EXPECT_THAT(scored.err, HasSubstr("scored as given"));
  EXPECT_THAT(scored.out, HasSubstr("نَامَتِ"));
  EXPECT_EQ(succeed({"eval", trained_run()}).err, "");

  // Fine-tuning teaches them, and more of it on bare text does not take them off the record.
  succeed(
      {"train", stories("vocalised"), "-o", folder / "a", "--init", trained_run(), "--steps", "1"});
  succeed(
      {"train", stories("egyptian"), "-o", folder / "b", "--init", folder / "a", "--steps", "1"});
  EXPECT_NE(why(folder / "b", vocalised)["margin"], why(folder / "b", bare)["margin"]);
  EXPECT_THAT(why(SOURCE_DIR "/tests/fixtures/v2-prefix", "نَامَ")["notes"].dump(),
              HasSubstr("does not record"));
}

TEST(Sample, EachPromptOfAFileRepeatsByItsSeed) {
  const Words sample{"sample", trained_run(), "--stop", ".", "--copied"};
  const auto lines = lines_of(sample + Words{"--prompts", "-"}, {"كان\nفي يوم\n"});
  ASSERT_EQ(lines.size(), 2);
  EXPECT_EQ(lines[1]["prompt"], "في يوم");
  EXPECT_EQ(lines[1]["finish"], "stop");
  EXPECT_GE(json_of({"sample", trained_run(), "--copied", "--ignore-end"})["copied_words"], 1);
  EXPECT_EQ(
      json_of(sample + Words{"--prompt", "في يوم", "--seed", lines[1]["seed"].dump()})["text"],
      lines[1]["text"]);
}

TEST(Compare, ScoresEachRunAndWarnsUntilTheBytesAreTheSame) {
  const Scratch folder;
  const json other = json_of(training(folder / "other", 3, stories("egyptian")));
  const Words compare{"compare", trained_run(), folder / "other"};
  const json own = json_of(compare + Words{"-o", folder / "runs.csv"});
  EXPECT_NEAR(own["runs"][1]["bits_per_byte"], other["val_bits_per_byte"], 1e-6);
  EXPECT_EQ(own["groups"].size(), 2);
  EXPECT_THAT(own["warnings"].dump(), HasSubstr("different bytes"));
  EXPECT_THAT(read_file(folder / "runs.csv"),
              testing::HasSubstr("run,bits_per_byte,parameters,seconds,text,"));
  const json both = json_of(
      compare + Words{"--on", short_text(), "--on", folder / "other", "--pairs", "built-in"});
  EXPECT_EQ(both["warnings"], json::array());
  EXPECT_EQ(both["runs"][1]["scores"][1]["bits_per_byte"], own["runs"][1]["bits_per_byte"]);
  EXPECT_EQ(both["runs"][0]["scores"][1]["bits_per_byte"],
            json_of({"eval", trained_run(), folder / "other"})["bits_per_byte"]);
  EXPECT_EQ(both["runs"][0]["accuracy"], json_of({"grammar", trained_run()})["accuracy"]);
}

TEST(Extend, SurvivesKillsAndTakesBackAMistypedTotal) {
  const Scratch folder;
  const fs::path path = folder / "run";
  const Words resume{"train", "-o", path, "--resume"};
  succeed(training(path, 40) + Words{"--checkpoint-every", "20"});
  {
    Process killed(resume + Words{"--steps", "6000000"});
    ASSERT_TRUE(killed.runs_until([&] { return recorded(path, "steps") == "6000000"; }));
  }
  EXPECT_FALSE(fs::exists(path / "summary.json"));
  {
    Process killed(resume);
    ASSERT_TRUE(killed.runs_until([&] { return fs::exists(checkpoint(path, 100)); }));
  }
  EXPECT_EQ(json_of(resume + Words{"--steps", "300"})["steps"], 300);
  EXPECT_EQ(metrics_of(path).size(), 300);
  EXPECT_GT(metrics_of(path)[40]["learning_rate"], metrics_of(path)[39]["learning_rate"]);
  EXPECT_THAT(run(resume + Words{"--steps", "200"}), fails(1, "already taken 300 steps"));
}

TEST(Extend, ABetterEarlierModelStays) {
  const Scratch folder;
  const fs::path path = folder / "run";
  // So little text is soon learnt by heart, and then the validation loss only rises.
  const std::string text = read_file(short_text());
  const json first = json_of(
      training(path, 200, folder.write("little.txt", text.substr(0, text.find(' ', 1500)))) +
      Words{"--val", stories("egyptian"), "--eval-every", "10"});
  const Words longer{"train", "-o", path, "--resume", "--minutes", "60"};
  EXPECT_THAT(run(longer), fails(1, "stops after 16 epochs"));
  const json second = json_of({"train", "-o", path, "--resume", "--steps", "300"});
  EXPECT_EQ(second["best_step"], first["best_step"]);
  EXPECT_EQ(second["val_loss"], first["val_loss"]);
}

TEST(Extend, ATimedRunEndsWithTheFirstStepPastItsTotalHoweverItWasStopped) {
  const Scratch folder;
  const fs::path path = folder / "run";
  const auto expect_end_at = [&](double seconds) {
    const auto metrics = metrics_of(path);
    EXPECT_GE(metrics.back()["seconds"], seconds);
    EXPECT_LT(metrics.at(metrics.size() - 2)["seconds"], seconds);
    EXPECT_EQ(recorded(path, "steps"), metrics.back()["step"].dump());
  };
  const Words resume{"train", "-o", path, "--resume"};
  Process stopped(resume +
                  Words{short_text(), "--minutes", "0.05", "--max-epochs", "0", "--width", "32"});
  ASSERT_TRUE(stopped.runs_until([&] { return fs::exists(checkpoint(path, 1)); }));
  stopped.send(SIGINT);
  stopped.wait();
  succeed(resume + Words{"--kernels", "reference"});  // Its steps are now much slower.
  expect_end_at(3);
  const Words longer = resume + Words{"--minutes", "0.1", "--kernels", "fused"};
  const json extended = json_of(longer);
  expect_end_at(6);
  EXPECT_EQ(json_of(longer), extended);
}

TEST(Sample, FindsCopiesInTheBaseModelsTextOrSaysThatItCannot) {
  const Scratch folder;
  fs::copy(trained_run(), folder / "base", fs::copy_options::recursive);
  std::string digits;
  for (int n = 0; n < 500; ++n) digits += std::format("{} ", n);
  succeed({"train", folder.write("digits.txt", digits), "-o", folder / "tuned", "--init",
           folder / "base", "--steps", "1", "--learning-rate", "0"});
  const std::string card = read_file(folder / "tuned/model/README.md");
  EXPECT_THAT(card, HasSubstr("fine-tuning the model `base`"));
  EXPECT_THAT(card, testing::Not(HasSubstr(folder.path().filename())));
  const Words sample{"sample", folder / "tuned", "--copied", "--ignore-end"};
  EXPECT_GE(json_of(sample)["copied_words"], 1);
  succeed(training(folder / "base", 1, stories("egyptian")) + Words{"--overwrite"});
  EXPECT_THAT(succeed(sample).err, HasSubstr("not at hand"));
  fs::remove_all(folder / "base");
  EXPECT_THAT(succeed(sample).err, HasSubstr("not at hand"));
}

}  // namespace
}  // namespace intibah
