#include "tokenizer/normalize.h"

#include "tests/scratch.h"
#include "tests/tokenizer/random_text.h"

namespace intibah {
namespace {

TEST(Normalize, ChangesNoWord) {
  for (const std::string text :
       {"إلى إلا على علي", "آمن أمن مدرسة مدرسه", "كَتَبَ هٰذا", "٢٠٢٤ 2024 ۴", "پ چ ڤ گ", "م² ﬁ",
        "\uFDFA \uFDFB \uFDFC \uFDFD \uFD3E \uFD3F", "می\u200Cرود ه\u200D",
        "  بيت \t\n\n\u00A0شعر ", "1440هـ الـ 5 بـ«س» ـه ـــ", "\u0670"}) {
    EXPECT_EQ(normalize(text), text);
  }
}

TEST(Normalize, UnfoldsPresentationForms) {
  EXPECT_EQ(normalize("\uFEB3\uFEFC\uFEE1"), "سلام");
  EXPECT_EQ(normalize("\uFEF7 \uFDF2"), "لأ الله");
  EXPECT_EQ(normalize("د\uFC60ب\uFE76"), "د\u064E\u0651ب\u064E");
}

TEST(Normalize, DeletesInvisibleControlsAndAddsNoSpace) {
  for (const std::string control :
       {"\u061C", "\u200E", "\u200F", "\u202B\u202C", "\u202E\u202C", "\u2066\u2069", "\uFEFF"}) {
    EXPECT_EQ(normalize(std::format("{0}قل{0}م جديد{0}", control)), "قلم جديد");
  }
}

TEST(Normalize, DeletesTatweelOnlyBetweenLetters) {
  EXPECT_EQ(normalize("جمـــيل"), "جميل");
  EXPECT_EQ(normalize("جَـمـِـيل"), "جَمِيل");
  EXPECT_EQ(normalize("جمـ\u200Fـيلـ"), "جميلـ");
  EXPECT_EQ(normalize("شيــ\u064E\u0654ـا"), "شيـ\u064E\u0654ا");
}

TEST(Normalize, PutsPunctuationAfterItsWordWithASpaceAfterItUnlessTheModelLearntOtherwise) {
  const std::string typed = "وصل .نزل ، ثم ،عاد\u00A0؟لا !قال :نعم  .\nعام 2019 م .وبعده.كان";
  EXPECT_EQ(normalize(typed), "وصل. نزل، ثم، عاد؟ لا! قال: نعم.\nعام 2019 م. وبعده. كان");
  EXPECT_EQ(normalize(typed, {.tidies_punctuation = false}), typed);
  for (const std::string tidy : {"وزنه 2.5 أو .5", "د. سامي و د.علي ق.م", "ملف .txt", "شطر ... شطر",
                                 "  . بند", ".كلمة", "الساعة 10:30"})
    EXPECT_EQ(normalize(tidy), tidy);
}

TEST(Normalize, ComposesLast) {
  EXPECT_EQ(normalize("ا\u200F\u0654"), "أ");
  EXPECT_EQ(normalize("د\u0651\u064E"), normalize("د\u064E\u0651"));
}

TEST(Normalize, UnifiesLineEndsAndTheSpaceSign) {
  EXPECT_EQ(normalize("أ\r\nب\rج\r\r\nد\u2581ه"), "أ\nب\nج\n\nد ه");
}

TEST(Normalize, StripsDiacriticsOnRequestButNotHamzaOrMadda) {
  EXPECT_EQ(normalize("هٰذَا ا\u064E\u0654ب\uFC60 ا\u0653ن", {.strip_diacritics = true}),
            "هذا أب آن");
}

TEST(Normalize, MindsTheSeatOfADaggerAlefUnlessTheModelLearntOtherwise) {
  const std::string on_space = "ذَ\u202F\u0670لِكَ", after_hamza = "لـ\u064E\u0654ـ\u0670ن";
  EXPECT_EQ(normalize(on_space, {.strip_diacritics = true}), "ذلك");
  EXPECT_EQ(normalize("ذ\u200A\u0670\u2060لك \u06D6 هو", {.strip_diacritics = true}), "ذلك  هو");
  EXPECT_EQ(normalize(on_space + after_hamza), on_space + after_hamza);
  EXPECT_EQ(normalize("هـ\u0670ذا"), "ه\u0670ذا");
  EXPECT_EQ(normalize(on_space, {.strip_diacritics = true, .minds_dagger_alef = false}),
            "ذ\u202Fلك");
  EXPECT_EQ(normalize(after_hamza, {.minds_dagger_alef = false}), "لـ\u064E\u0670\u0654ن");
}

TEST(Normalize, CountsWhatItDid) {
  NormalizerCounts counts;
  normalize("\uFEFC \u200F\u200F جمـــيلـ كَتَبَتْ", {.strip_diacritics = true}, &counts);
  EXPECT_EQ(counts.presentation_forms, 1);
  EXPECT_EQ(counts.controls, 2);
  EXPECT_EQ(counts.tatweels, 3);
  EXPECT_EQ(counts.diacritics, 4);
}

TEST(Normalize, RefusesBrokenUtf8) {
  for (const std::string broken : {"ب\xD8", "ب\xFF", "ب\xC0\x80", "ب\xED\xA0\x80"}) {
    EXPECT_THAT([&] { normalize(broken); }, refuses("not UTF-8 at byte 2"));
  }
}

TEST(Normalize, IsIdempotentAndWorksLineByLine) {
  std::mt19937 random(1);
  for (int i = 0; i < 20'000; ++i) {
    const NormalizerSettings settings{.strip_diacritics = i % 2 == 0};
    const std::string first = random_text(random, 10) + '\n';
    const std::string second = random_text(random, 10);
    const std::string once = normalize(first + second, settings);
    ASSERT_EQ(normalize(once, settings), once);
    ASSERT_EQ(normalize(first, settings) + normalize(second, settings), once);
  }
}

// A million marks would take ICU alone many minutes, and so pass the test's time limit.
TEST(Normalize, OrdersAnyStackOfMarksAsNfcDoes) {
  const auto stack = [](size_t count, std::string_view marks) {
    std::string text;
    while (count-- > 0) text += marks;
    return text;
  };
  for (const size_t count : {3, 60, 500'000}) {
    const std::string sorted = stack(count, "\u064E") + stack(count, "\u0651");
    EXPECT_TRUE(normalize("\u0627" + stack(count, "\u0651\u064E") + "\u0654ب") ==
                "\u0623" + sorted + "ب");
  }
  EXPECT_EQ(normalize(stack(60, "\u0F73")), stack(60, "\u0F71") + stack(60, "\u0F72"));
}

}  // namespace
}  // namespace intibah
