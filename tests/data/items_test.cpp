#include <absl/strings/str_split.h>

#include <map>

#include "data/read/read.h"
#include "tests/scratch.h"

namespace intibah {
namespace {

TEST(Pairs, ComeFromEitherSetOfFieldsInAnyOrder) {
  const Scratch scratch;
  for (const fs::path& file :
       {scratch.write(
            "a.jsonl",
            R"({"sentence_bad": "هي نام", "sentence_good": "هي نامت", "linguistics_term": "فعل"})"),
        scratch.write("b.tsv",
                      "phenomenon\twrong_sen\tid\tsen\r\nفعل\tهي نام \t7\t\u200F\u00A0هي "
                      "نامت\r\n\t\t\t\r\n")}) {
    const std::vector<MinimalPair> pairs = read_pairs({file});
    ASSERT_EQ(pairs.size(), 1);
    EXPECT_EQ(pairs[0].good + '|' + pairs[0].bad + '|' + pairs[0].kind, "هي نامت|هي نام|فعل");
  }
  EXPECT_EQ(read_pairs({scratch.write("c.csv", "sen,wrong_sen\nأ,ب")})[0].kind, "unnamed");
  const auto marked =
      read_pairs({scratch.write("d.csv", "sen,wrong_sen,agrees_with\nأ,ب,\nج,د,ج ")});
  EXPECT_EQ(marked.at(0).agrees_with + '|' + marked.at(1).agrees_with, "|ج");
}

TEST(Pairs, ComeFromEveryTableInAFolderWithTheirRowsAndColumns) {
  const Scratch scratch;
  scratch.write("a.json",
                R"([{"sen": "أ", "wrong_sen": "ب", "id": 7}, {"sen": "ج", "wrong_sen": "د"}])");
  scratch.write("b.csv", "sen,wrong_sen,phenomenon\n,,\nه,و,فعل\n");
  scratch.write("notes.csv", "x,y\n1,2\n");
  std::string found;
  const auto pairs = read_pairs({scratch.path()}, {.keeps_columns = true});
  for (const MinimalPair& pair : pairs)
    found += std::format("{} {} {};", pair.good, pair.kind, pair.origin.row);
  EXPECT_EQ(found, "أ a 1;ج a 2;ه فعل 2;");
  EXPECT_EQ(pairs.at(0).origin.columns, (Columns{{"id", "7"}, {"sen", "أ"}, {"wrong_sen", "ب"}}));
}

TEST(Pairs, ABadRowIsNamedByItsLineAndAMissingColumnByItsName) {
  const Scratch scratch;
  const auto reading = [&](const char* name, const char* text) {
    return [path = scratch.write(name, text)] { read_pairs({path}); };
  };
  EXPECT_THAT(reading("a.csv", "sen,wrong_sen\nأ,ب\nج,\n"),
              refuses(R"(line 3: "wrong_sen" is empty)"));
  EXPECT_THAT(reading("b.csv", "sen,other\nأ,ب\n"),
              refuses(R"(no field "sentence_bad" or "wrong_sen")"));
  EXPECT_THAT(reading("c.jsonl", "{\"sen\": \"أ\", \"wrong_sen\": \"ب\"}\n\n{\"sen\": \"أ\"}"),
              refuses("line 3"));
  EXPECT_THAT(reading("d.jsonl", R"({"sentence_bad": "ب"})"),
              refuses(R"(no field "sentence_good")"));
  EXPECT_THAT(reading("e.txt", "أ\tب"), refuses("not a table"));
  EXPECT_THAT(reading("f.csv", "sen,wrong_sen\n"), refuses("no pairs"));
}

// So no model that only counts words can beat chance.
TEST(Pairs, InEachBuiltInKindTheGoodAndTheBadSentencesHoldTheSameWords) {
  const std::vector<MinimalPair> pairs = read_pairs({kBuiltInPairs});
  EXPECT_EQ(pairs.size(), 1176);
  std::map<std::string, int> surplus;
  for (const auto& [good, bad, kind, agrees_with, origin] : pairs) {
    EXPECT_NE(good, bad);
    const size_t change = std::ranges::mismatch(good, bad).in1 - good.begin();
    EXPECT_LE(good.find(agrees_with), change) << good;
    for (const std::string_view word : absl::StrSplit(good, absl::ByAnyChar(" .")))
      ++surplus[kind + std::string(word)];
    for (const std::string_view word : absl::StrSplit(bad, absl::ByAnyChar(" .")))
      --surplus[kind + std::string(word)];
  }
  EXPECT_THAT(surplus, testing::Each(testing::Pair(testing::_, 0)));
}

TEST(Prompts, AreLinesOrRows) {
  const Scratch scratch;
  for (const fs::path& file :
       {scratch.write("b.csv", "text,prompt\nx,كان \ny,في\n"),
        scratch.write("c.jsonl", "{\"text\": \"كان \"}\n{\"text\": \"في\"}")}) {
    EXPECT_THAT(read_prompts(file, {}), testing::ElementsAre("كان ", "في"));
  }
  EXPECT_THAT(read_prompts(scratch.write("a.txt", "كان \r\n\r\nفي"), {}),
              testing::ElementsAre("كان", "في"));
  EXPECT_THAT([&] { read_prompts(scratch / "b.csv", {.fields = {"start"}}); },
              refuses(R"(no field "start")"));
}

}  // namespace
}  // namespace intibah
