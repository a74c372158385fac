#include "tests/cli/program.h"

namespace intibah {
namespace {

TEST(Help, EveryCommandHasAnExample) {
  EXPECT_THAT(succeed({"--version"}).out, testing::StartsWith("intibah 0."));
  const std::string overview = succeed({"--help"}).out;
  for (const std::string name :
       {"demo", "prepare", "train", "sample", "eval", "tokenize", "attention", "heads", "explain",
        "pronouns", "export", "grammar", "compare"}) {
    EXPECT_THAT(overview, HasSubstr("  " + name));
    EXPECT_THAT(succeed({name, "--help"}).out, HasSubstr("Example: intibah " + name));
  }
  const std::string help = succeed({"train", "--help"}).out;
  EXPECT_LT(help.find("--minutes"), help.find("READING FILES"));
  EXPECT_THAT(run({"trian"}), fails(2, "not a command"));
  EXPECT_THAT(run({"sample", "nowhere"}), fails(1, "no model at nowhere"));
}

TEST(Sample, StreamsTheTextThatJsonGivesAndRepeatsBySeed) {
  const std::string prompt = "ڤيديو 😀 iPhone <s>";
  const Words sample{"sample", trained_run(),  "--prompt",      prompt, "--max-tokens",
                     "70",     "--ignore-end", "--temperature", "3",    "--min-p",
                     "0"};
  const json made = json_of(sample);
  EXPECT_EQ(made["ids"].size(), 70);
  EXPECT_EQ(succeed(sample).out, printable(prompt + made["text"].get<std::string>()) + '\n');
  EXPECT_NE(json_of(sample + Words{"--seed", "2"})["ids"], made["ids"]);
  EXPECT_NE(json_of(sample + Words{"--ablate", "0.1"})["ids"], made["ids"]);
  EXPECT_THAT(run(sample + Words{"--ablate", "0.2"}), fails(2, "no head 0.2"));
  EXPECT_THAT(run(sample + Words{"--ablate", "1"}), fails(2, "LAYER.HEAD"));
}

TEST(Sample, AfterASpaceStartsAWordAndAfterALineBreakAddsNoSpace) {
  const auto next = [](const std::string& prompt, int seed) {
    return json_of({"sample", trained_run(), "--prompt", prompt, "--max-tokens", "2",
                    "--ignore-end", "--seed", std::to_string(seed), "--temperature", "2"});
  };
  const json pieces =
      json::parse(read_file(trained_run() / "model/tokenizer.json"))["model"]["vocab"];
  for (int seed = 1; seed <= 5; ++seed) {
    const json spaced = next("قال ال ", seed);
    for (const auto& [name, id] : pieces.items()) {
      EXPECT_TRUE(id != spaced["ids"][0] || name.starts_with("▁")) << name;
    }
    EXPECT_THAT(spaced["text"].get<std::string>(), testing::Not(testing::StartsWith(" ")));
  }
  const auto greedy = [](const std::string& prompt) {
    return succeed({"sample", trained_run(), "--prompt", prompt, "--temperature", "0",
                    "--max-tokens", "9"})
        .out;
  };
  EXPECT_EQ(greedy("ذهب إلى "), greedy("ذهب إلى")) << "where a word is likeliest anyway";
  EXPECT_THAT(greedy("ذهب.\n"), testing::Not(HasSubstr("\n ")));
}

TEST(Sample, AnswersEachLineAndWarnsOfALongPrompt) {
  const Outcome outcome =
      succeed({"sample", trained_run(), "--interactive", "--samples", "2", "--json"},
              {"كان\r\n" + std::string(99, 'x') + '\n'});
  EXPECT_EQ(std::ranges::count(outcome.out, '\n'), 4);
  EXPECT_THAT(outcome.err, HasSubstr("only the last 32"));
}

TEST(ModelFolder, WorksAloneWithItsOwnNormaliserAndNoOtherTokenizer) {
  const Scratch folder;
  succeed(training(folder / "run", 1) + Words{"--strip-diacritics"});
  fs::rename(folder / "run/model", folder / "moved");
  fs::remove_all(folder / "run");
  EXPECT_EQ(json_of({"tokenize", folder / "moved", "--text", "كَتَبَ"})["normalized"], "كتب");
  EXPECT_EQ(
      json_of({"sample", folder / "moved", "--max-tokens", "3", "--ignore-end"})["ids"].size(), 3);
  fs::copy(trained_run() / "data/tokenizer", folder / "moved",
           fs::copy_options::overwrite_existing | fs::copy_options::recursive);
  EXPECT_THAT(run({"sample", folder / "moved"}), fails(1, "not the one"));
}

TEST(Eval, DividesByTheNormalisedTextAndDropsNoRepeat) {
  const std::string clean = "جميل  ڤ 😀";
  const json scored =
      json_of({"eval", trained_run(), "-"}, {"جمـــيل  ڤ 😀\r\n\r\n" + clean + "\n"});
  const size_t tokens = json_of({"tokenize", trained_run(), "--text", clean})["ids"].size();
  EXPECT_EQ(scored["tokens"], 2 * tokens + 1);
  EXPECT_EQ(scored["bytes"], 2 * clean.size());
  const double bits = scored["loss"].get<double>() * (2 * tokens + 1) / std::log(2);
  EXPECT_NEAR(scored["bits_per_byte"], bits / (2 * clean.size()), 1e-9);
  EXPECT_NEAR(scored["bits_per_character"], bits / 18, 1e-9);
}

TEST(Heads, FindsTheLossThatEvalDoesWithTheHeadOff) {
  const json report = json_of({"heads", trained_run(), short_text(), "--max-tokens", "99999"});
  ASSERT_EQ(report["heads"].size(), 4);
  const double without = json_of({"eval", trained_run(), short_text(), "--ablate", "1.0"})["loss"];
  EXPECT_NEAR(report["heads"][2]["loss_increase"], without - report["loss"].get<double>(), 1e-6);
  EXPECT_GT(report["heads"][2]["loss_increase"], 0);
}

TEST(Attention, WritesSquareCausalMapsAndRefusesWhatDoesNotFit) {
  const Scratch folder;
  const Words attention{"attention", checkpoint(trained_run(), 100), "--text", "في البيت"};
  succeed(attention + Words{"-o", folder / "maps.json", "--generate", "3", "--ignore-end"});
  const json maps = json::parse(read_file(folder / "maps.json"));
  EXPECT_EQ(maps["ids"][0], 1);
  EXPECT_EQ(maps["step"], 100);
  const size_t length = maps["prompt_length"].get<size_t>() + 3;
  ASSERT_EQ(maps["weights"][1][1].size(), length);
  std::vector<double> first_row(length);
  first_row[0] = 1;
  EXPECT_EQ(maps["weights"][1][1][0], first_row);
  EXPECT_THAT(succeed(attention).out, HasSubstr("في"));
  EXPECT_THAT(run(attention + Words{"--generate", "40"}), fails(1, "context is 32"));
  EXPECT_THAT(run(attention + Words{"-o", folder / "maps.png"}), fails(2, ".svg"));
}

TEST(Explain, PrintsTheWorkedExamplesAndTakesTheUsersOwn) {
  EXPECT_THAT(succeed({"explain"}).out, testing::AllOf(HasSubstr("0.3302    0.6698    0.0000"),
                                                       HasSubstr("1.6044    0.7967")));
  const Scratch folder;
  const auto explain = [&](const std::string& text) {
    return Words{"explain", "--input", folder.write("in.json", text)};
  };
  const json own =
      json_of(explain(R"({"q": [[0], [0]], "k": [[1], [2]], "v": [[2], [4]]})"))["examples"][0];
  EXPECT_EQ(own["output"], json::parse("[[2], [3]]"));
  EXPECT_EQ(own["masked"][0][1], nullptr);
  EXPECT_THAT(run(explain(R"({"q": [[0, 1]], "k": [[1]], "v": [[2]]})")), fails(1, "same length"));
  EXPECT_THAT(run(explain(R"({"q": [[0], []], "k": [[1]], "v": [[2]]})")),
              fails(1, "differ in length"));
  EXPECT_THAT(run(explain(R"({"q": [[0]]})")), fails(1, "'k'"));
}

TEST(Pronouns, AHeadLinksThePronounToItsNounAndTheAnswerNeedsIt) {
  const Scratch folder;
  const json report = json_of({"pronouns", "-o", folder / "run"});
  for (const char* contrast : {"grammar", "meaning"}) {
    EXPECT_GE(report[contrast]["accuracy"], 0.95);
    EXPECT_GT(report[contrast]["weight_on_noun"], 0.5);
    EXPECT_LT(report[contrast]["accuracy_without_head"], 0.9);
  }
  EXPECT_THAT(read_file(folder / "run/attention.html"), HasSubstr("الحديقة"));
  EXPECT_THAT(succeed({"pronouns", "-o", folder / "untrained", "--steps", "1"}).out,
              HasSubstr("does not beat chance"));
}

TEST(Export, RefusesWhatLlamaCppWouldComputeWrongly) {
  const Scratch folder;
  for (const Words& variant : {Words{"--positions", "learned"}, Words{"--attention", "window"},
                               Words{"--attention", "linear"}}) {
    succeed(training(folder / "run", 1) + variant + Words{"--overwrite"});
    EXPECT_THAT(run({"export", folder / "run", "-o", folder / "model.gguf"}), fails(1, variant[1]));
  }
  EXPECT_FALSE(fs::exists(folder / "model.gguf"));
}

}  // namespace
}  // namespace intibah
