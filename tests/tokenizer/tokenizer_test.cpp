#include "tokenizer/tokenizer.h"

#include <absl/strings/str_split.h>
#include <sentencepiece_processor.h>

#include <nlohmann/json.hpp>

#include "base/utf8.h"
#include "tests/scratch.h"
#include "tests/tokenizer/random_text.h"

namespace intibah {
namespace {

using testing::Contains;
using testing::Each;
using testing::Gt;
using testing::HasSubstr;

const std::vector<std::string> sentences{"ذهب الولد إلى المدرسة في الصباح.",
                                         "جلست البنت تحت الشجرة\nوقرأت الكتاب.",
                                         "عاد الولد من المدرسة في الحي في المساء."};

const Tokenizer& small() {
  static const Tokenizer tokenizer = Tokenizer::train(sentences, 330);
  return tokenizer;
}

TEST(Tokenizer, DecodesAnyNormalisedTextExactly) {
  std::mt19937 random(1);
  for (int i = 0; i < 2000; ++i) {
    const std::string text = small().normalize(random_text(random, 30));
    const TokenIds ids = small().encode(text);
    ASSERT_THAT(ids, Each(Gt(2))) << text;
    ASSERT_EQ(small().decode(ids), text);
  }
}

TEST(Tokenizer, KeepsTheLayoutOfAPoemAndTakesSpecialNamesAsText) {
  for (const std::string text : {"يا قمر  الليل\n\n    أضئ\tدربي \n", "ڤيديو 😀 iPhone",
                                 "<s> </s><unk> <0x41>", "\u0670", ""}) {
    EXPECT_THAT(small().encode(text), Each(Gt(2)));
    EXPECT_EQ(small().decode(small().encode(text)), text);
  }
}

TEST(Tokenizer, GivesAWordOnePieceWhereverItStands) {
  const TokenId word = small().encode("في")[0], line_break = small().encode("\n").at(0);
  EXPECT_EQ(small().piece(word).name, "▁في");
  EXPECT_THAT(small().encode("في في\n\nفي\n"),
              testing::ElementsAre(word, word, line_break, line_break, word, line_break));
  EXPECT_THAT(small().encode(" في", make_word_cache(1), /*opens_line=*/false),
              testing::ElementsAre(word));
  EXPECT_EQ(small().decode(TokenIds{kStartToken, word, word, kStartToken, word}), "في فيفي");
}

TEST(Tokenizer, GivesWordByWordTheIdsThatSentencepieceGivesForEachLine) {
  std::mt19937 random(2);
  std::vector<std::string> texts(400);
  for (auto& text : texts) text = normalize(random_text(random, 60));
  const auto tokenizer = Tokenizer::train({texts.begin(), texts.begin() + 200}, 1500);
  const Scratch scratch;
  tokenizer.save(scratch.path());
  sentencepiece::SentencePieceProcessor whole;
  ASSERT_TRUE(whole.Load((scratch / "tokenizer.model").string()).ok());
  const auto forgetful = make_word_cache(50);
  for (const auto& text : texts) {
    TokenIds expected;
    for (const std::string_view line : absl::StrSplit(text, '\n')) {
      std::ranges::copy(whole.EncodeAsIds(line), std::back_inserter(expected));
      expected.push_back(whole.PieceToId("\n"));
    }
    expected.pop_back();
    ASSERT_EQ(tokenizer.encode(text), expected) << text;
    ASSERT_EQ(tokenizer.encode(text, forgetful), expected) << text;
    ASSERT_EQ(tokenizer.decode(tokenizer.encode(text)), text);
  }
}

TEST(Tokenizer, LearnsFromALongLineAndFromAHundredThousandLettersWithNoSpace) {
  std::string line;
  std::string word;
  while (line.size() < 6000) line += " زرافة";
  for (int i = 0; i < 50'000; ++i) word += "غص";
  const auto tokenizer = Tokenizer::train({line, word}, 300);
  EXPECT_EQ(tokenizer.encode("زرافة").size(), 1U);
  EXPECT_LT(tokenizer.encode(word).size(), 20'000U);
  EXPECT_EQ(tokenizer.decode(tokenizer.encode(word)), word);

  const auto spaceless = Tokenizer::train({word}, 300);
  EXPECT_EQ(spaceless.decode(spaceless.encode("غ ص")), "غ ص");
}

TEST(Tokenizer, ShrinksALargeVocabularyAndSaysSo) {
  testing::internal::CaptureStderr();
  const int64_t size = Tokenizer::train(sentences, 8000).vocab_size();
  EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr(std::format("only {} ", size)));
  EXPECT_LT(size, 8000);
}

TEST(Tokenizer, AlwaysHoldsTheBytesAndTheAlphabet) {
  // 3 special pieces, the newline, 256 bytes, the space and 3 letters.
  for (const int64_t size : {0, 100, 263, 264})
    EXPECT_EQ(Tokenizer::train(Strings(3, "باب بيب"), size).vocab_size(), 264);
}

TEST(Tokenizer, MergesMarksWithTheirLetters) {
  const std::string text = normalize("كَتَبَ الطَّالِبُ");
  EXPECT_EQ(Tokenizer::train({text, text, text}, 400).encode(text).size(), 2U);
}

TEST(Tokenizer, DescribesItsPieces) {
  EXPECT_EQ(small().piece(0).type, PieceType::unknown);
  EXPECT_EQ(small().piece(kStartToken).name, "<s>");
  EXPECT_EQ(small().piece(kStartToken).text, "");
  EXPECT_EQ(small().piece(2).name, "</s>");
  EXPECT_EQ(small().piece(small().encode("\n")[0]).type, PieceType::user_defined);
  EXPECT_EQ(small().piece(small().encode("\t").back()).name, "<0x09>");
  EXPECT_THAT([] { small().piece(330); }, refuses("id 330 is outside"));
}

TEST(StreamDecoder, HoldsBackHalfACharacter) {
  const TokenIds ids = small().encode("پ😀");
  StreamDecoder decoder(small());
  std::vector<std::string> parts;
  for (const TokenId id : ids) parts.push_back(decoder.push(id));
  EXPECT_THAT(parts, testing::ElementsAre("", "", "پ", "", "", "", "😀"));
  EXPECT_EQ(decoder.push(ids[1]), "");
  EXPECT_EQ(decoder.flush(), "\uFFFD");
  EXPECT_EQ(decoder.flush(), "");
  EXPECT_EQ(small().decode(TokenIds{ids[1], ids[1], ids[2], ids[2]}), "\uFFFDپ\uFFFD");
}

TEST(StreamDecoder, EmitsValidUtf8ForAnyIds) {
  std::mt19937 random(3);
  StreamDecoder decoder(small());
  for (int i = 0; i < 50'000; ++i) {
    const std::string text = decoder.push(static_cast<TokenId>(random() % small().vocab_size()));
    ASSERT_EQ(valid_utf8_length(text), text.size());
  }
}

TEST(TokenizerFiles, CarryTheNormaliserWhereverTheyAreMoved) {
  const Scratch scratch;
  const auto saved = Tokenizer::train(sentences, 330, {.strip_diacritics = true});
  saved.save(scratch / "here");
  fs::rename(scratch / "here", scratch / "there");
  const auto loaded = Tokenizer::load(scratch / "there");
  EXPECT_EQ(loaded.normalize("كَتَبَ"), "كتب");
  EXPECT_EQ(loaded.encode(sentences[1]), saved.encode(sentences[1]));
  EXPECT_EQ(loaded.fingerprint(), saved.fingerprint());
  EXPECT_NE(loaded.fingerprint(), small().fingerprint());
  EXPECT_NE(Tokenizer::train({sentences[0], sentences[1]}, 330).fingerprint(),
            small().fingerprint());
}

TEST(TokenizerFiles, AreTheSameForTheSameText) {
  // Random text has many pairs of equal count, so this also checks how ties are broken.
  std::mt19937 random(4);
  const std::string text = normalize(random_text(random, 20'000));
  const Scratch scratch;
  Tokenizer::train({text}, 3000).save(scratch / "first");
  Tokenizer::train({text}, 3000).save(scratch / "second");
  for (const char* name : {"tokenizer.model", "tokenizer.json", "tokenizer_config.json"}) {
    EXPECT_TRUE(read_file(scratch / "first" / name) == read_file(scratch / "second" / name));
  }
}

TEST(TokenizerFiles, ListEverySplitOfAPieceAsAMerge) {
  const Scratch scratch;
  Tokenizer::train(Strings(3, "،abc\n،abc\n،ab\n،bc\n،bc"), 400).save(scratch.path());
  const auto merges =
      nlohmann::json::parse(read_file(scratch / "tokenizer.json"))["model"]["merges"]
          .get<std::vector<std::pair<std::string, std::string>>>();
  EXPECT_THAT(merges, Contains(testing::Pair("a", "bc")));
  EXPECT_THAT(merges, Contains(testing::Pair("ab", "c")));
}

TEST(TokenizerFiles, AreRefusedWhenDamagedOrFromTheFuture) {
  const Scratch scratch;
  const auto load = [&] { Tokenizer::load(scratch.path()); };
  EXPECT_THAT(load, refuses("tokenizer_config.json: No such file"));
  small().save(scratch.path());
  const std::string config = read_file(scratch / "tokenizer_config.json");
  for (const std::string& damaged : {config.substr(0, 50), std::string("{}"), std::string("[1]")}) {
    scratch.write("tokenizer_config.json", damaged);
    EXPECT_THAT(load, refuses("tokenizer_config.json is damaged"));
  }
  scratch.write("tokenizer_config.json", R"({"intibah": {"format_version": 99}})");
  EXPECT_THAT(load, refuses("format version 99"));
  scratch.write("tokenizer_config.json", config);
  std::string model = read_file(scratch / "tokenizer.model");
  model[model.size() / 2] ^= 1;
  scratch.write("tokenizer.model", model);
  EXPECT_THAT(load, refuses("tokenizer.model is damaged"));
}

}  // namespace
}  // namespace intibah
