
#include <absl/strings/str_split.h>
#include <sentencepiece_trainer.h>

#include "tests/scratch.h"
#include "tokenizer/tokenizer.h"

namespace intibah {
namespace {

TEST(Bpe, JoinsTheCommonestPairFirstAndNeverCrossesScripts) {
  EXPECT_THAT(learn_pieces({{" باب", 3}, {"اب،", 7}}, 100),
              testing::ElementsAre("اب", " ب", " باب", " ", "ب", "ا", "،"));
  EXPECT_THAT(learn_pieces({{"ااااا", 3}}, 4), testing::ElementsAre("اا", "ااا", " ", "ا"));
}

TEST(Bpe, LearnsNoPieceThatComesOnlyOnceOrTwice) {
  EXPECT_THAT(learn_pieces({{"من", 3}, {"قط", 2}}, 100), testing::Contains("من"));
  EXPECT_THAT(learn_pieces({{"من", 3}, {"قط", 2}}, 100), testing::Not(testing::Contains("قط")));
}

TEST(Bpe, KeepsDigitsApartFromPunctuationAndLetters) {
  const auto tokenizer = Tokenizer::train(Strings(3, "(1948). ٢٠م،"), 400);
  Strings pieces;
  for (const TokenId id : tokenizer.encode("(1948). ٢٠م،"))
    pieces.push_back(tokenizer.piece(id).text);
  EXPECT_THAT(pieces, testing::ElementsAre(" (", "1948", ").", " ٢٠", "م", "،"));
}

TEST(Bpe, EncodesRealTextAsTightlyAsSentencepiecesOwnPieces) {
  const std::string text = normalize(read_file(SOURCE_DIR "/data/stories/animals.txt"));
  const std::vector<std::string> lines = absl::StrSplit(text, '\n');
  std::string model;
  ASSERT_TRUE(sentencepiece::SentencePieceTrainer::Train(
                  "--model_type=bpe --vocab_size=1500 --byte_fallback=true "
                  "--character_coverage=0.9999 --normalization_rule_name=identity --minloglevel=2",
                  lines, &model)
                  .ok());
  sentencepiece::SentencePieceProcessor theirs;
  ASSERT_TRUE(theirs.LoadFromSerializedProto(model).ok());
  const double ours = Tokenizer::train({text}, 1500).encode(text).size();
  size_t their_count = lines.size() - 1;  // The line breaks.
  for (const std::string& line : lines) their_count += theirs.EncodeAsIds(line).size();
  EXPECT_NEAR(ours / their_count, 1, 0.005);
}

TEST(Letters, PiecesShareTheirOpeningsEndingsAndStems) {
  const auto tokenizer = Tokenizer::train(Strings(3, "والكتاب كتاب والقلم باب شمس"), 400);
  const auto shared = spelling_features(tokenizer);
  const auto in_common = [&](const char* first, const char* second) {
    const auto &one = shared[tokenizer.encode(first).at(0)],
               &other = shared[tokenizer.encode(second).at(0)];
    return std::ranges::count_if(one,
                                 [&](int vector) { return std::ranges::count(other, vector); });
  };
  EXPECT_EQ(in_common("والكتاب", "شمس"), 1) << "the space";
  EXPECT_EQ(in_common("والكتاب", "والقلم"), 4) << "four openings";
  EXPECT_EQ(in_common("والكتاب", "باب"), 3) << "the space and two endings";
  EXPECT_EQ(in_common("والكتاب", "كتاب"), 5) << "the space, three endings and the stem";
  EXPECT_TRUE(shared[1].empty()) << "the start token has no letters";
}

}  // namespace
}  // namespace intibah
