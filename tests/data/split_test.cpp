// What is held out for validation, and what that takes from the training text.
#include <numeric>
#include <set>

#include "base/utf8.h"
#include "data/corpus.h"
#include "tests/data/preparing.h"

namespace intibah {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// The same words, vocalised, with a line break after every fifth.
std::string another_edition(const std::string& text) {
  std::string edition;
  for (int spaces = 0; const char byte : text)
    edition += byte != ' ' && byte != '\n' ? std::string(1, byte) : ++spaces % 5 == 0 ? "ُ\n" : "َ ";
  return edition;
}

TEST_F(Preparing, LeavesOutOfTrainingAnotherEditionOfTheGivenValidationText) {
  const std::string val = lines(3, "\n"), before = lines(2, "\n"), after = lines(1, "");
  settings.val_paths = {scratch.write("val.txt", val)};
  const PrepareReport report = run(before + another_edition(val) + "\n" + after);
  EXPECT_THAT(stored("train.tokens"), ElementsAre(before + after));
  EXPECT_EQ(report.overlap.lines, 8);
  EXPECT_THAT(warnings.take(), HasSubstr("overlaps the validation text"));
}

TEST_F(Preparing, PutsNoPassageOfTwoEditionsOnBothSidesOfItsOwnSplit) {
  const std::string book = lines(1000, "\n");
  settings.strip_diacritics = true;
  EXPECT_GT(run(book + "\nطبعة ثانية " + another_edition(book)).overlap_bytes, 5000);
  const auto flat = [](std::string text) {
    std::ranges::replace(text, '\n', ' ');
    return text;
  };
  std::string train;
  for (const std::string& text : stored("train.tokens")) train += flat(text) + '|';
  for (const std::string& text : stored("val.tokens")) {
    for (size_t at = 0; at + 250 < text.size(); at += 50)
      EXPECT_EQ(train.find(flat(text.substr(at, 250))), std::string::npos);
  }
  EXPECT_EQ(warnings.take(), "");
}

TEST_F(Preparing, PutsEachLineOfOneFileOnExactlyOneSide) {
  for (const char* ending : {"\n\n", "\n"}) {
    const std::string text = lines(1000, ending);
    const PrepareReport report = run(text + text);
    std::multiset<std::string> found;
    for (const char* name : {"train.tokens", "val.tokens"}) {
      for (const std::string& document : stored(name)) {
        std::istringstream stream(document);
        for (std::string line; std::getline(stream, line);) found.insert(line);
      }
    }
    reading.split_on = SplitOn::line;
    const Texts once = read("once.txt", text);
    EXPECT_TRUE(found == std::multiset(once.begin(), once.end()));
    EXPECT_NEAR(static_cast<double>(report.val_bytes) / report.train_bytes, 0.05, 0.03);
  }
}

TEST(Split, FillsBothSidesOfAnyTextWithWholeCharacters) {
  std::mt19937 random(1);
  const Texts atoms{"ب", "a", "😀", " ", "\n"};
  for (int round = 0; round < 500; ++round) {
    Texts parts;
    size_t total = 0, held = 0;
    const size_t kinds = 1 + random() % atoms.size();
    for (const size_t size = 100 << random() % 6; total < size; total += parts.back().size()) {
      parts.emplace_back();
      for (size_t left = 1 + random() % 200; left > 0; --left)
        parts.back() += atoms[random() % kinds];
    }
    const auto for_each_part = [&](const VisitPart& visit) {
      for (const std::string& text : parts) visit({text});
    };
    for (const auto& [part, begin, text] : choose_validation(total, for_each_part)) {
      ASSERT_EQ(parts[part].substr(begin, text.size()), text);
      ASSERT_EQ(valid_utf8_length(text), text.size());
      held += text.size();
    }
    ASSERT_GT(held, 0) << round;
    ASSERT_LT(held, total) << round;
  }
}

TEST_F(Preparing, ValidatesOnNothingThatASmallerCorpusTrainedOn) {
  for (const int count : {300, 1000, 5000}) {
    for (const char* ending : {"\n\n", "\n", ". "}) {
      const std::string text = lines(count, ending);
      run(text);
      const Texts before = stored("train.tokens");
      const std::string learnt = std::accumulate(before.begin(), before.end(), std::string());
      run(lines(count / 20) + text + lines(count / 20, ending));
      int64_t all = 0, leaked = 0;
      for (const std::string& passage : stored("val.tokens")) {
        for (size_t at = 0; at + 100 < passage.size(); at += 100, ++all)
          leaked += learnt.find(passage.substr(at, 100)) != std::string::npos ? 1 : 0;
      }
      EXPECT_GE(all, 5);
      EXPECT_EQ(leaked, 0) << count << " lines that end in '" << ending << "'";
    }
  }
}

TEST(Split, HoldsOutOfASmallCorpusEachLongArticleThatALargerOneWould) {
  std::mt19937 random(1);
  Texts articles(100);
  for (std::string& article : articles) {
    while (article.size() < 20'000) article += random_line(random) + '\n';
  }
  const auto split = [&](size_t first, size_t count) {
    return choose_validation(20'000 * count, [&](const VisitPart& visit) {
      for (const std::string& text : std::span(articles).subspan(first, count)) visit({text});
    });
  };
  const std::vector<HeldOut> of_all = split(0, 100);
  ASSERT_GT(std::ranges::max(of_all, {}, [](auto& one) { return one.text.size(); }).text.size(),
            10'000);
  for (const HeldOut& passage : of_all) {
    EXPECT_THAT(split(passage.part / 5 * 5, 5),
                testing::Contains(testing::Field(&HeldOut::text, passage.text)));
  }
}

TEST_F(Preparing, KeepsArticlesFromOneTemplateWhole) {
  const std::string shared = lines(3, " ");
  std::string text;
  std::set<std::string> articles, found;
  for (int n = 0; n < 400; ++n)
    text += *articles.insert(std::format("بلدة {} يسكنها {} {}انتهى.", n, n % 150, shared)).first +
            "\n\n";
  EXPECT_EQ(run(text).overlap_bytes, 0);
  for (const char* name : {"train.tokens", "val.tokens"}) {
    for (const std::string& document : stored(name)) found.insert(document);
  }
  EXPECT_TRUE(found == articles);
}

TEST_F(Preparing, DropsWholeSentencesOfALeakAndKeepsAShortQuotation) {
  const std::string passage = lines(3, " "), quoted = lines(1, " "), other = lines(1, ".");
  settings.val_paths = {scratch.write("val.txt", passage + "\n\nقال " + quoted + "ومضى")};
  run(std::format("{0} قيل {1}وهذا قوله. ثم {2}انتهى", other, passage, quoted));
  EXPECT_THAT(stored("train.tokens"), ElementsAre(std::format("{} ثم {}انتهى", other, quoted)));
}

TEST_F(Preparing, KeepsAShortRefrainEvenIfItIsInTheValidationText) {
  const std::string refrain = "يا ليل يا عين\nطال السهر";
  settings.val_paths = {scratch.write("val.txt", lines(1) + refrain)};
  run(lines(10, "\n\n" + refrain + "\n\n"));
  EXPECT_EQ(std::ranges::count(stored("train.tokens"), refrain), 10);
}

TEST_F(Preparing, ScoresNoShortDocumentThatItLearnsHoweverOftenThatIsRepeated) {
  std::string copied, sung;
  for (int n = 0; n < 6 * 500; ++n) copied += std::format("سطر قصير {}\n\n", n * 7 % 500);
  for (int n = 0; n < 6 * 500; ++n) sung += lines(1) + std::format("سطر قصير {}\n\n", n % 500);
  for (const std::string& text : {copied, sung}) {
    EXPECT_EQ(run(text).overlap_bytes > 0, text == copied);
    const Texts learnt = stored("train.tokens");
    for (const std::string& scored : stored("val.tokens"))
      EXPECT_EQ(std::ranges::count(learnt, scored), 0) << scored;
  }
}

TEST_F(Preparing, PreviewsExactlyWhatIsLearnt) {
  const std::string book = lines(300, "\n");
  EXPECT_GT(run(book + "\nجمـــيل\n\nطبعة ثانية " + another_edition(book)).overlap_bytes, 0);
  const Texts learnt = stored("train.tokens");
  EXPECT_TRUE(preview(settings, 1000, progress) == learnt);
  EXPECT_TRUE(preview(settings, 2, progress) == Texts(learnt.begin(), learnt.begin() + 2));
  settings.paths = {scratch.write("a.txt", "جمـــيل\n\nقمر")};
  EXPECT_THAT(preview(settings, 5, progress), ElementsAre("جميل", "قمر")) << "too little to split";
}

TEST(Vocabulary, GrowsWithTheText) {
  for (const auto& [bytes, pieces] : std::map<int64_t, int>{{100'000, 512},
                                                            {400'000, 2048},
                                                            {2'000'000, 8192},
                                                            {8'000'000, 32768},
                                                            {86'000'000, 65536},
                                                            {1 << 30, 131072}}) {
    EXPECT_EQ(planned_vocab_size(bytes), pieces);
  }
}

using LittleText = Preparing;

TEST_F(LittleText, IsLearntACharacterAtATimeUnlessMorePiecesAreAskedFor) {
  const std::string text = lines(100);
  // 3 special pieces, the newline, 256 bytes, the space and 15 letters.
  constexpr int64_t kSmallest = 276;
  settings.vocab_size = 0;
  EXPECT_EQ(run(text).vocab_size, kSmallest);
  settings.vocab_size = kSmallest + 10;
  EXPECT_EQ(run(text).vocab_size, kSmallest + 10);
  settings.vocab_size = kSmallest - 1;
  EXPECT_THAT([&] { run(text); }, refuses("--vocab-size 276 or more"));
}

}  // namespace
}  // namespace intibah
