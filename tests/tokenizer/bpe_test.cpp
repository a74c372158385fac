#include "tokenizer/bpe.h"

#include "tests/scratch.h"
#include "tests/tokenizer/random_text.h"
#include "tokenizer/letters.h"

namespace intibah {
namespace {

TEST(Bpe, JoinsTheCommonestPairFirstAndNeverCrossesScripts) {
  EXPECT_THAT(learn_pieces({{" باب", 2}, {"اب،", 5}}, 100),
              testing::ElementsAre("اب", " ب", " باب", " ", "ب", "ا", "،"));
  EXPECT_THAT(learn_pieces({{"ااااا", 1}}, 4), testing::ElementsAre("اا", "ااا", " ", "ا"));
}

TEST(Bpe, EncodesRealTextAsTightlyAsSentencepiecesOwnPieces) {
  const std::string text = normalize(read_file(SOURCE_DIR "/data/stories/animals.txt"));
  const auto length = [&](Learner learner) {
    return static_cast<double>(Tokenizer::train({text}, 1500, {}, learner).encode(text).size());
  };
  EXPECT_NEAR(length(Learner::heap) / length(Learner::sentencepiece), 1, 0.005);
}

TEST(Bpe, GivesATokenizerThatDecodesAnyTextAndNamesItsSmallestSize) {
  std::mt19937 random(3);
  std::vector<std::string> texts(400);
  for (auto& text : texts) text = normalize(random_text(random, 60));
  const auto tokenizer =
      Tokenizer::train({texts.begin(), texts.begin() + 200}, 1500, {}, Learner::heap);
  for (const auto& text : texts) ASSERT_EQ(tokenizer.decode(tokenizer.encode(text)), text);
  EXPECT_THAT([] { Tokenizer::train({"باب بيب"}, 100, {}, Learner::heap); },
              refuses("--vocab-size 264 or more"));
}

TEST(Letters, PiecesShareTheirOpeningsEndingsAndStems) {
  const auto tokenizer = Tokenizer::train({" والكتاب كتاب والقلم باب شمس"}, 400, {}, Learner::heap);
  const auto shared = shared_letters(tokenizer);
  const auto in_common = [&](const char* first, const char* second) {
    const auto &one = shared[tokenizer.encode(first).at(0)],
               &other = shared[tokenizer.encode(second).at(0)];
    return std::ranges::count_if(one,
                                 [&](int vector) { return std::ranges::count(other, vector); });
  };
  EXPECT_EQ(in_common(" والكتاب", " شمس"), 1) << "the space";
  EXPECT_EQ(in_common(" والكتاب", " والقلم"), 4) << "four openings";
  EXPECT_EQ(in_common(" والكتاب", " باب"), 3) << "the space and two endings";
  EXPECT_EQ(in_common(" والكتاب", " كتاب"), 5) << "the space, three endings and the stem";
  EXPECT_TRUE(shared[1].empty()) << "the start token has no letters";
}

}  // namespace
}  // namespace intibah
