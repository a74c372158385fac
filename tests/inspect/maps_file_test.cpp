#include <nlohmann/json.hpp>

#include "inspect/maps.h"
#include "inspect/page.h"
#include "tests/scratch.h"

namespace intibah {
namespace {

Maps read_maps_of(const nlohmann::json& fields) {
  const Scratch folder;
  return read_maps(folder.write("maps.json", fields.dump()));
}

// One head, in which each token attends to itself.
nlohmann::json maps_fields(const std::vector<std::string>& pieces) {
  std::vector rows(pieces.size(), std::vector<int>(pieces.size()));
  for (size_t at = 0; at < pieces.size(); ++at) rows[at][at] = 1;
  nlohmann::json fields = {{"pieces", pieces}};
  fields["weights"][0][0] = rows;
  return fields;
}

std::string words_of(const nlohmann::json& fields) {
  std::string words;
  for (const Word& word : read_maps_of(fields).shown.words)
    words += std::format("{}:{} ", word.label, word.end - word.begin);
  return words;
}

TEST(MapsFile, WithoutOffsetsIsLabelledByThePiecesSpelling) {
  EXPECT_EQ(words_of(maps_fields({"<s>", "نا", "مت", "▁", "<0xDA>", "<0xA4>", "</s>"})),
            "<s>:1 نامت:2 ڤ:3 </s>:1 ");
  EXPECT_EQ(words_of(maps_fields({"[CLS]", "نا", "##مت", "القطة"})), "[CLS]:1 نامت:2 القطة:1 ");
}

TEST(MapsFile, GivesALoneSpaceTheGapWhateverItsOffsetsSay) {
  nlohmann::json fields = maps_fields({"a", "▁", "b"});
  fields["text"] = "😀 قطة";
  for (const char* offsets :
       {"[[0,1],[1,2],[2,5]]", "[[0,1],[2,2],[2,5]]", "[[0,1],[2,3],[2,5]]"}) {
    fields["offsets"] = nlohmann::json::parse(offsets);
    EXPECT_EQ(words_of(fields), "😀:1 قطة:2 ") << offsets;
    EXPECT_EQ(read_maps_of(fields).shown.tokens[1].label, "␣") << offsets;
  }
}

TEST(MapsFile, WithAWeightAboveTheDiagonalIsAnEncoders) {
  nlohmann::json fields = maps_fields({"أ", "ب"});
  EXPECT_FALSE(read_maps_of(fields).sees(0, 1));
  fields["weights"][0][0][0] = {0.75, 0.25};
  EXPECT_THAT(maps_terminal(read_maps_of(fields), {}, false), testing::HasSubstr("q0    75  25"));
}

TEST(MapsFile, MayKeepABatchAxisBeforeOrAfterTheLayers) {
  nlohmann::json fields = maps_fields({"أ"});
  for (const char* weights : {"[[[[[1]]], [[[0.5]]]]]", "[[[[[1]]]], [[[[0.5]]]]]"}) {
    fields["weights"] = nlohmann::json::parse(weights);
    EXPECT_TRUE(read_maps_of(fields).snapshots[0].weights.equal(
        torch::tensor({1.0F, 0.5F}).view({2, 1, 1, 1})));
  }
}

TEST(MapsFile, ThatIsNotJsonIsRefusedByThePosition) {
  const Scratch folder;
  EXPECT_THAT([&] { read_maps(folder.write("maps.json", "{\n \"a\": NaN}")); },
              refuses("line 2, byte 7"));
}

TEST(MapsFile, ThatIsMalformedIsRefusedByTheFieldsName) {
  nlohmann::json sound = maps_fields({"أ", "ب"});
  sound["text"] = "أ ب";
  sound["offsets"] = nlohmann::json::parse("[[0, 1], [2, 3]]");
  for (const auto& [change, message] : std::map<std::string, std::string>{
           {R"({"pieces": null})", "no field 'pieces'"},
           {R"({"pieces": [1, 2]})", "'pieces' holds the wrong kind"},
           {R"({"pieces": []})", "'pieces' is empty"},
           {R"({"weights": null})", "no field 'weights'"},
           {R"({"weights": []})", "'weights' must be a list of layers"},
           {R"({"weights": [[[1, 0], [0, 1]]]})", "'weights[0][0][0]' must be a list of 2"},
           {R"({"weights": [[[[1]]]]})", "'weights[0][0]' must be a list of 2 rows"},
           {R"({"weights": [[[[1, 0], [0, 1]]], []]})", "'weights[1]' must be a list of 1 heads"},
           {R"({"weights": [[[[1, 0], [0, "1"]]]]})", "'weights[0][0][1][1]' is not a weight"},
           {R"({"weights": [[[[1, 0], [-2, 3]]]]})", "'weights[0][0][1][0]' is not a weight"},
           {R"({"text": null})", "no field 'text'"},
           {R"({"offsets": [[0, 1]]})", "'offsets' must be a list of 2"},
           {R"({"offsets": [[0, 2], [3, 5]]})", "'offsets[1]' is not a [begin, end) within the 3"},
           {R"({"offsets": [[-1, 1], [2, 3]]})", "'offsets[0]' is not"},
           {R"({"offsets": [[2, 3], [0, 1]]})", "'offsets[1]' goes back"},
           {R"({"offsets": [[0, 2], [0, 3]]})", "restart at each word"}}) {
    nlohmann::json fields = sound;
    fields.merge_patch(nlohmann::json::parse(change));
    EXPECT_THAT([&] { read_maps_of(fields); }, refuses(message)) << change;
  }
}

TEST(LivePage, IsRefusedForAModelThatIsTooLarge) {
  const ModelConfig shape{.vocab_size = 1 << 18, .layers = 1, .width = 256};
  const Model model{std::make_shared<Gpt>(shape), Tokenizer::train(Strings(3, "نامت القطة"), 400)};
  EXPECT_THAT([&] { live_page(model, {}, {}); }, refuses("the limit is 170 MB"));
}

}  // namespace
}  // namespace intibah
