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

}  // namespace
}  // namespace intibah
