#include <iomanip>

#include "tests/cli/program.h"

// The flags that say how text is read, in every command that reads it.
namespace intibah {
namespace {

TEST(ReadingFlags, WorkInEveryCommandAndARunRecordsThem) {
  const Scratch folder;
  std::string table;
  std::istringstream lines(read_file(short_text()));
  for (std::string line; std::getline(lines, line);)
    table += line.empty() ? "" : std::format("7~<b>{0}</b>~في {0}\n", line);
  const std::string path = folder.write("rows.txt", table);
  const Words flags{"--format", "csv", "--delimiter", "~", "--remove", "</?b>", "--field", "2"};

  const std::string preview = succeed(Words{"prepare", path, "--preview", "2"} + flags).out;
  EXPECT_THAT(preview, testing::AllOf(HasSubstr("document 2"), testing::Not(HasSubstr("<b>"))));
  succeed(training(folder / "run", 5, path) + flags + Words{"--separator", "؟"});
  succeed({"train", "--config", folder / "run/config.toml", "-o", folder / "again"});
  EXPECT_EQ(read_file(folder / "run/data/train.tokens"),
            read_file(folder / "again/data/train.tokens"));

  const json scored = json_of(Words{"eval", trained_run(), path} + flags);
  EXPECT_EQ(scored["bytes"],
            json_of({"eval", trained_run(), short_text(), "--split-on", "line"})["bytes"]);
  EXPECT_GT(json_of(Words{"heads", trained_run(), path} + flags)["tokens"], 0);
  folder.write("pairs.txt", "7~<b>هي نامت</b>~هي نام\n");
  EXPECT_EQ(json_of(Words{"grammar", trained_run(), folder / "pairs.txt"} + flags +
                    Words{"--field", "3"})["pairs"],
            1);
}

TEST(ReadingFlags, EveryCommandThatReadsPairsTakesTheCureThatItPrints) {
  const Scratch folder;
  const std::string run = trained_run();
  const std::string pairs =
      folder.write("pairs.csv", "sen,wrong_sen\nنامت &quot;هنا,نام &quot;هنا\n");
  for (const Words& command : {Words{"grammar", run, pairs},
                               {"heads", run, "--pairs", pairs},
                               {"heads", run, short_text(), "--pairs", pairs},
                               {"compare", run, "--pairs", pairs},
                               {"compare", run, "--on", short_text(), "--pairs", pairs}}) {
    EXPECT_THAT(succeed(command).err, HasSubstr("give --unescape")) << command[0];
    EXPECT_THAT(succeed(command + Words{"--unescape"}).err, testing::Not(HasSubstr("--unescape")))
        << command[0];
  }
}

// The words after the last "give", as a shell would split them.
Words printed_cure(const std::string& message) {
  const size_t start = message.rfind("give --") + 5;
  std::istringstream line(message.substr(start, message.find('\n', start) - start));
  Words words;
  for (std::string word; line >> std::quoted(word, '\'', '\0');) words.push_back(word);
  return words;
}

TEST(PrintedCures, LeaveTheArabicSentencesAndNoWarning) {
  const Words sentences{"نامت القطة هنا.", "طلع القمر.", "عاد الطير."};
  struct Case {
    std::string name, header, row;  // In a row, {0} is its number, and {1} its sentence.
  };
  const Scratch folder;
  for (const auto& [name, header, row] :
       std::vector<Case>{{"numbered.txt", "", "{0}\t{1}\n"},
                         {"verses.txt", "", "2|{0}|{1}\n"},
                         {"labelled.txt", "label;the text\n", "pos;{1}\n"},
                         {"parallel.csv", "en,ar\n", "Sentence {0},{1}\n"},
                         {"tree.conllu", "",
                          "# sent_id = {0}\n# text = {1}\n1\tقمر\t_\tX\t_\t_\t0\troot\t_\t_\n\n"},
                         {"film.srt", "", "{0}\n00:00:01,000 --> 00:00:01,900\n<i>{1}</i>\n\n"},
                         {"page.txt", "", "<p class=a>{1}</p>\n\n"},
                         {"escaped.txt", "", "{1}&#x200F;\n\n"}}) {
    std::string text = header;
    for (size_t n = 0; n < sentences.size(); ++n)
      text += std::vformat(row, std::make_format_args(n, sentences[n]));
    const Words preview{"prepare", folder.write(name, text), "--preview", "9", "--json"};
    const Outcome cured = succeed(preview + printed_cure(run(preview).err));
    std::string expected;
    for (const std::string& sentence : sentences)
      expected += json({{"text", sentence}}).dump() + '\n';
    EXPECT_EQ(cured.out, expected) << name;
    EXPECT_EQ(cured.err, "") << name;
  }
}

TEST(TypedText, ThingsThatWouldMisleadAreMendedOrNoted) {
  const Scratch folder;
  const auto sample = [](const std::string& prompt) {
    return json_of({"sample", trained_run(), "--prompt", prompt, "--max-tokens", "8"})["ids"];
  };
  EXPECT_EQ(sample("قال\u00A0"), sample("قال "));
  EXPECT_EQ(sample("قال \u202F "), sample("قال "));
  EXPECT_THAT(succeed({"sample", trained_run(), "--stop", "\\n", "--max-tokens", "1"}).err,
              HasSubstr("$'\\n'"));
  EXPECT_THAT(
      succeed({"sample", trained_run(), "--interactive", "--max-tokens", "1"}, {"قال\\n"}).err,
      HasSubstr("$'\\n'"));
  const std::string blocks = folder.write("blocks.txt", "نام.\nنامت.\n\nقام.\nقامت.\n");
  EXPECT_THAT(succeed({"eval", trained_run(), blocks, "--each"}).err, HasSubstr("--split-on line"));
  EXPECT_THAT(succeed({"tokenize", trained_run(), "--text", "في"}).out, HasSubstr("▁"));
  const std::string maps =
      folder.write("maps.json", R"({"pieces": ["a", "b"], "weights": [[[[0.5, 0.5]]]]})");
  EXPECT_THAT(run({"attention", maps}), fails(1, "1 by 2, and must be square"));
}

}  // namespace
}  // namespace intibah
