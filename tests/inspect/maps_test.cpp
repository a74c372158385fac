#include "inspect/maps.h"

#include "tests/inspect/page_data.h"
#include "tests/scratch.h"

namespace intibah {
namespace {

using nlohmann::json;
using testing::HasSubstr;
using testing::Not;

const Tokenizer& tokenizer() {
  static const auto trained = Tokenizer::train({"نامت القطة نامت القطة نامت القطة"}, 400);
  return trained;
}

// Every head spreads its attention evenly.
Maps even_maps(const TokenIds& text, int64_t layers = 1, int64_t heads = 1, int64_t head_size = 2) {
  Maps maps{.ids = {kStartToken}};
  maps.ids.insert(maps.ids.end(), text.begin(), text.end());
  const int64_t length = std::ssize(maps.ids);
  const Tensor seen = torch::ones({layers, heads, length, length}).tril();
  maps.shown = show_tokens(maps.ids, tokenizer());
  maps.prompt_length = std::ssize(maps.ids);
  maps.snapshots.push_back({7, seen / seen.sum(-1, true),
                            torch::ones({3, layers, heads, length, head_size}),
                            torch::zeros({layers, heads}, torch::kBool),
                            std::vector(length, std::vector<Prediction>(5, {text[0], 0.1F}))});
  return maps;
}

TEST(MapsJson, HoldsTheLastSnapshotAsSquareMatrices) {
  Maps maps = even_maps(tokenizer().encode("نامت القطة"), 2, 3);
  maps.snapshots.push_back(even_maps(tokenizer().encode("نامت القطة"), 2, 3).snapshots[0]);
  maps.snapshots[1].weights[1][2] =
      torch::tensor(std::vector<float>{1, 0, 0, 0.1, 0.9, 0, 0.2, 0.3, 0.5}).view({3, 3});
  const json data = json::parse(maps_json(maps, tokenizer()));
  EXPECT_EQ(data["ids"], json(maps.ids));
  EXPECT_EQ(data["pieces"], json({"<s>", "▁نامت", "▁القطة"}));
  EXPECT_EQ(data["text"], "نامت القطة");
  EXPECT_EQ(data["words"], json::parse("[[0, 1], [1, 2], [2, 3]]"));
  EXPECT_EQ(data["weights"][1][2], json::parse("[[1, 0, 0], [0.1, 0.9, 0], [0.2, 0.3, 0.5]]"));
  EXPECT_EQ(data["v"][0][0], json::parse("[[1, 1], [1, 1], [1, 1]]"));
  EXPECT_EQ(data["predictions"][2][0]["piece"], "▁نامت");
}

TEST(MapsJson, HasNoJoinersAndSurvivesHalfALetter) {
  TokenIds ids = tokenizer().encode("قلمپ");
  ids.pop_back();
  const std::string text = maps_json(even_maps(ids), tokenizer());
  EXPECT_THAT(text, Not(HasSubstr("\u200D")));
  EXPECT_EQ(json::parse(text)["text"], "قلم\uFFFD");
}

TEST(MapsPage, OpensOnTheViewThatWasAskedFor) {
  const MapsView view{.head = {1, 2}, .words = true, .query = 1};
  const json data = page_data(maps_page(even_maps(tokenizer().encode("نامت"), 2, 3), view));
  EXPECT_EQ(data["opening"], json({{"layer", 1}, {"head", 2}, {"words", 1}, {"query", 1}}));
}

TEST(Predictions, AreMarkedWhereTheyGoOnWithTheWord) {
  const TokenId slept = tokenizer().encode("نامت").at(0);
  EXPECT_EQ(label_after(TokenIds{kStartToken}, slept, tokenizer()), "نامت");
  const TokenId ending = tokenizer().encode("ة").back();
  EXPECT_EQ(label_after(TokenIds{kStartToken, slept}, ending, tokenizer()), "…\u200Dة");
  EXPECT_EQ(label_after(TokenIds{kStartToken, slept}, kStartToken, tokenizer()), "<end>");
}

TEST(MapsPage, HoldsAFullContextOfTheSmallPresetInUnder15Megabytes) {
  const Maps maps = even_maps(TokenIds(255, tokenizer().encode(" القطة")[0]), 6, 4, 64);
  EXPECT_LT(maps_page(maps, {}).size(), 15'000'000);
}

TEST(MapsPage, IsRefusedPastItsLimitWithALengthThatFits) {
  EXPECT_NO_THROW(check_page_size(512, 48, 64));  // A full context of `base`.
  EXPECT_THAT([] { check_page_size(512, 96, 64); }, refuses("is 64 MB. Use at most 343 tokens"));
  EXPECT_NO_THROW(check_page_size(343, 96, 64));
  EXPECT_THROW(check_page_size(344, 96, 64), UserError);
}

TEST(MapsSvg, EscapesLabelsAndNamesControlCharacters) {
  const std::string svg = maps_svg(even_maps(tokenizer().encode("<&\x01")), {});
  for (const char* label :
       {">&#60;s&#62;<", ">\u202B&#60;\u202C<", ">\u202B&#38;\u202C<", ">U+0001<"}) {
    EXPECT_THAT(svg, HasSubstr(label));
  }
}

TEST(MapsSvg, IsRefusedPastItsLimit) {
  const Maps maps = even_maps(TokenIds(512, 100));
  EXPECT_THAT([&] { maps_svg(maps, {}); }, refuses("at most 512 tokens"));
}

TEST(MapsTerminal, IsInLogicalOrderAndLeavesMaskedCellsBlank) {
  Maps maps = even_maps(tokenizer().encode("نامت القطة"));
  maps.attention = "window";
  maps.window = 2;
  maps.snapshots[0].weights[0][0] =
      torch::tensor(std::vector<float>{1, 0, 0, 0.1, 0.9, 0, 0, 0.25, 0.75}).view({3, 3});
  EXPECT_THAT(maps_terminal(maps, {}, false), testing::EndsWith("key    0   1   2 \n"
                                                                "q0   100           <s>\n"
                                                                "q1    10  90       نامت\n"
                                                                "q2        25  75   القطة\n"));
}

TEST(MapsTerminal, SumsOverAWordAsAKeyAndAveragesOverItAsAQuery) {
  const TokenId slept = tokenizer().encode("نامت").at(0);
  Maps maps = even_maps({slept, tokenizer().encode("م").back()});
  maps.snapshots[0].weights[0][0] =
      torch::tensor(std::vector<float>{1, 0, 0, 0.1, 0.9, 0, 0.3, 0.2, 0.5}).view({3, 3});
  EXPECT_THAT(maps_terminal(maps, {.words = true}, false),
              testing::EndsWith("q0   100       <s>\n"
                                "q1    20  80   نامتم\n"));
}

TEST(MapsTerminal, SendsEscapesOnlyForColour) {
  for (const size_t length : {3, 40}) {
    const Maps maps = even_maps(tokenizer().encode(std::string(length, '\x1b')));
    EXPECT_THAT(maps_terminal(maps, {}, false), Not(HasSubstr("\x1b")));
    EXPECT_THAT(maps_terminal(maps, {}, true), HasSubstr("48;2;234;112;23m"));
  }
}

}  // namespace
}  // namespace intibah
