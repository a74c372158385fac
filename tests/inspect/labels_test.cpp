#include "inspect/labels.h"

#include <random>

#include "base/utf8.h"
#include "tests/scratch.h"

namespace intibah {
namespace {

using testing::ElementsAre;
using Strings = std::vector<std::string>;

// "" stands for the start token.
ShownText show(const Strings& texts) {
  std::vector<Piece> pieces;
  for (const std::string& text : texts) {
    const auto name = text.empty() ? "<s>" : std::format("<0x{:02X}>", uint8_t(text[0]));
    pieces.push_back({.name = name, .text = text});
  }
  return show_pieces(pieces);
}

// With + for each joiner, which would be invisible here.
Strings labels(const auto& items) {
  Strings result;
  for (const auto& item : items) {
    std::string& label = result.emplace_back(item.label);
    for (size_t at = 0; (at = label.find("\u200D")) != std::string::npos;)
      label.replace(at, 3, "+");
  }
  return result;
}

TEST(Labels, KeepTheJoinsThatAPieceHadInItsWord) {
  const ShownText shown = show({"", "و", "سي", "كتب", "ون", "ها", " في", " دا", "ر"});
  EXPECT_THAT(labels(shown.tokens),
              ElementsAre("<s>", "و", "سي+", "+كتب+", "+ون+", "+ها", "في", "دا", "ر"));
  EXPECT_THAT(labels(shown.words), ElementsAre("<s>", "وسيكتبونها", "في", "دار"));
  EXPECT_EQ(shown.words[1].begin, 1);
  EXPECT_EQ(shown.words[1].end, 6);
}

TEST(Labels, DoNotJoinAcrossAHamzaANonJoinerOrLatinLetters) {
  EXPECT_THAT(labels(show({"شي", "ء"}).tokens), ElementsAre("شي", "ء"));
  EXPECT_THAT(labels(show({"می", "\u200C", "رو"}).tokens), ElementsAre("می", "U+200C", "رو"));
  EXPECT_THAT(labels(show({"ب", "iPhone"}).tokens), ElementsAre("ب", "iPhone"));
}

TEST(Labels, LookPastMarksAndGiveALeadingMarkACarrier) {
  EXPECT_THAT(labels(show({"كَ", "ت", "َ", "ب", "َ"}).tokens),
              ElementsAre("كَ+", "+ت+", "ـَ+", "+ب", "◌َ"));
  EXPECT_THAT(labels(show({"", "\u0670"}).tokens), ElementsAre("<s>", "◌\u0670"));
}

TEST(Labels, GroupByteTokensUnderTheirCharacter) {
  const ShownText shown = show({" ", "\xDA", "\xA4", "يديو"});
  EXPECT_THAT(labels(shown.tokens), ElementsAre("␣", "ڤ+ 1/2", "ڤ+ 2/2", "+يديو"));
  EXPECT_THAT(labels(shown.words), ElementsAre("ڤيديو"));
  EXPECT_EQ(shown.tokens[1].text, "ڤ");
  EXPECT_EQ(shown.tokens[2].text, "");
}

TEST(Labels, NameWhatCannotBeSeen) {
  EXPECT_THAT(labels(show({"\n", "  ", "\t", "\x1b", "\u202E", "\u00A0", "\xF0", "\x9F"}).tokens),
              ElementsAre("↵", "␣␣", "⇥", "U+001B", "U+202E", "U+00A0", "<0xF0>", "<0x9F>"));
}

TEST(Words, EndAtSpacesPunctuationAndLineBreaks) {
  EXPECT_THAT(labels(show({"قال", ":", " «", "عام", " ", "٢", "٠", "»", "\n", "ثم"}).words),
              ElementsAre("قال", ":", "«", "عام", "٢٠", "»", "↵", "ثم"));
}

TEST(Spans, GiveGapsToTheNextTokenAndMarksToTheirLetter) {
  const std::vector<TokenSpan> spans{
      {"[CLS]", 0, 0}, {"كت", 0, 3}, {"##ب", 4, 5}, {"هو", 7, 9}, {"[SEP]", 0, 0}};
  const ShownText shown = show_spans("كَتَبَ هو", spans);
  EXPECT_THAT(labels(shown.tokens), ElementsAre("[CLS]", "كَتَ+", "+بَ", "هو", "[SEP]"));
  EXPECT_THAT(labels(shown.words), ElementsAre("[CLS]", "كَتَبَ", "هو", "[SEP]"));
  EXPECT_TRUE(shown.tokens[0].control);
}

TEST(Spans, MayShareALetterAsTokensOfBytesDo) {
  const std::vector<TokenSpan> spans{
      {"Ù", 0, 1}, {"ģØ", 0, 2}, {"§", 1, 2}, {"ĠØ", 2, 4}, {"¨", 3, 4}};
  const ShownText shown = show_spans("فا ب", spans);
  EXPECT_THAT(labels(shown.tokens), ElementsAre("ف+ 1/2", "فا", "+ا 2/2", "ب 1/2", "ب 2/2"));
  EXPECT_THAT(labels(shown.words), ElementsAre("فا", "ب"));
}

TEST(Spans, InAnyOrderlyLayoutGiveEveryTokenALabelAndOneWord) {
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    std::vector<TokenSpan> spans;
    for (size_t begin = 0, end = 0; spans.size() < 1 + random() % 12;) {
      begin = std::min<size_t>(9, begin + random() % 3);
      end = std::min<size_t>(9, std::max(end, begin + random() % 3));
      spans.push_back(random() % 5 == 0 ? TokenSpan{"\n", 0, 0} : TokenSpan{"x", begin, end});
    }
    const ShownText shown = show_spans("بَّ ب، \nab", spans);
    ASSERT_EQ(shown.tokens.size(), spans.size());
    size_t covered = 0;
    for (const Word& word : shown.words) ASSERT_EQ(word.begin, std::exchange(covered, word.end));
    ASSERT_EQ(covered, spans.size());
    for (const ShownToken& token : shown.tokens) {
      ASSERT_FALSE(token.label.empty());
      ASSERT_EQ(token.label.find('\n'), std::string::npos);
    }
  }
}

TEST(Labels, CoverAnySequenceOfTokensWithPrintableText) {
  const Strings parts{"",       " ",    "\n",   "ب",    " ال",  "َ",
                      "\u200D", "\xD8", "\xA8", "\xF0", "\x9F", "\x07"};
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    Strings texts(1 + random() % 10);
    for (std::string& text : texts) text = parts[random() % parts.size()];
    const ShownText shown = show(texts);
    size_t covered = 0;
    for (const Word& word : shown.words) {
      ASSERT_EQ(word.begin, covered);
      ASSERT_GT(word.end, covered);
      covered = word.end;
    }
    ASSERT_EQ(covered, texts.size());
    for (const auto& [text, label, control] : shown.tokens) {
      ASSERT_EQ(valid_utf8_length(text + label), text.size() + label.size());
      ASSERT_NE(label.find_first_not_of(' '), std::string::npos);
      ASSERT_EQ(label.find_first_of("\n\x07"), std::string::npos);
    }
  }
}

}  // namespace
}  // namespace intibah
