#include <absl/strings/str_replace.h>
#include <sys/resource.h>

#include <csignal>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "base/utf8.h"
#include "tests/data/preparing.h"

namespace intibah {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

const std::string kLong = "ذهبت الطالبة إلى المكتبة الكبيرة وقرأت قصة عن أسد يسكن الغابة";
const std::string kLongRespelt =
    "ذَهَبَت الطالبه  الي المكتبة الكبيـــرة وقرات قصة عن اسد يسكن الغابة";

// What prepare() stores, but for data.json, which holds timings.
std::string stored_bytes(const fs::path& folder) {
  return read_file(folder / "train.tokens") + read_file(folder / "val.tokens") +
         read_file(folder / "tokenizer/tokenizer.model");
}

TEST_F(Preparing, StoresTheNormalisedDocumentsInOrderAndReportsThem) {
  std::string spaceless;
  for (int i = 0; i < 50'000; ++i) spaceless += "غص";
  const Texts train{"سلام جميل", "يا قمر  الليل\n    أضئ دربي", "ڤيديو 😀 <s> iPhone", "\u0670",
                    spaceless};
  settings.paths = {
      scratch.write("in/a.txt", "\uFEB3\uFEFC\uFEE1 \u200Fجمـــيل\n\n" + train[1]).parent_path()};
  scratch.write("in/b.csv", std::format("text\n{}\n\"\"\n{}\n{}", train[2], train[3], train[4]));
  scratch.write("in/c.png", "");
  settings.val_paths = {scratch.write("val.txt", "إلى إلا على علي")};
  const PrepareReport report = run();
  EXPECT_TRUE(stored("train.tokens") == train);
  EXPECT_THAT(stored("val.tokens"), ElementsAre("إلى إلا على علي"));

  const TokenFile train_ids(folder / "train.tokens");
  const TokenFile val_ids(folder / "val.tokens");
  size_t bytes = 0;
  for (const std::string& text : train) bytes += text.size();
  const auto tokens = static_cast<double>(train_ids.size() + val_ids.size());
  const nlohmann::json expected{{"files", 3},
                                {"skipped_files", 1},
                                {"empty_rows", 1},
                                {"documents", 6},
                                {"documents_read", 6},
                                {"presentation_forms", 3},
                                {"controls", 1},
                                {"tatweels", 3},
                                {"arabic_share", 100'042.0 / 100'049},
                                {"train_bytes", bytes},
                                {"val_bytes", 27},
                                {"train_tokens", train_ids.size()},
                                {"val_tokens", val_ids.size()},
                                {"tokens_per_word", tokens / 17},
                                {"bytes_per_token", static_cast<double>(bytes + 27) / tokens},
                                {"vocab_size", train_ids.header().vocab_size}};
  const auto written = nlohmann::json::parse(read_file(folder / "data.json"));
  for (const auto& [key, value] : expected.items()) EXPECT_EQ(written.at(key), value) << key;
  EXPECT_EQ(train_ids.header().tokenizer_fingerprint,
            Tokenizer::load(folder / "tokenizer").fingerprint());
  EXPECT_THAT(report.text(), AllOf(HasSubstr("3 files, 6 documents"), HasSubstr("1 empty row\n"),
                                   HasSubstr("200,088 bytes")));
}

TEST_F(Preparing, ReportsTheProgressOfEachStage) {
  std::map<std::string, std::vector<double>> shares;
  progress = [&](std::string_view stage, double share) {
    shares[std::string(stage)].push_back(share);
  };
  run(lines(30000));
  for (const char* stage : {"Reading", "Learning pieces", "Encoding"}) {
    EXPECT_GT(shares[stage].size(), 3U) << stage;
    EXPECT_TRUE(std::ranges::is_sorted(shares[stage]));
    EXPECT_NEAR(shares[stage].back(), 1, 1e-6);
  }
}

TEST_F(Preparing, DropsRepeatedDocumentsAndLongLinesHoweverTheyAreSpelt) {
  settings.val_paths = {scratch.write("val.txt", "نص آخر")};
  std::string poem;
  for (int i = 0; i < 20; ++i) poem += std::format("شطر قصير {}\n", i);
  const std::string page = lines(4, "\n");
  const std::string text = std::format("باب\n{0}\n\n{2}أمل\n\n{2}اَمَل\n\n{3}{1}\nختام\n\n{0}", kLong,
                                       kLongRespelt, poem, page);
  const PrepareReport report = run(text);
  EXPECT_THAT(stored("train.tokens"), ElementsAre("باب\n" + kLong, poem + "أمل", page + "ختام"));
  EXPECT_EQ(report.repeats.documents, 2);
  EXPECT_EQ(report.repeats.lines, 1);
  EXPECT_EQ(report.documents, 4);

  settings.keep_duplicates = true;
  settings.val_paths = {};
  EXPECT_EQ(run(text).documents, 5);
  EXPECT_THAT(warnings.take(), HasSubstr("validation text may be in training too"));
}

TEST_F(Preparing, KeepsARefrainAndAShortRecordWholeAndDropsACopyWithANewHeading) {
  settings.val_paths = {scratch.write("val.txt", "نص آخر")};
  const std::string song = lines(6, "\n" + kLong + "\n") + "تمت", record = kLong + "\nجواب";
  const std::string article = lines(12, "\n");
  run(std::format("{0}\n\n{1} أول\n\n{1} ثان\n\n{2}\nعنوان\n{2}", song, record, article));
  EXPECT_THAT(stored("train.tokens"), ElementsAre(song, record + " أول", record + " ثان",
                                                  article.substr(0, article.size() - 1)));
}

TEST_F(Preparing, CutsNoFieldOutOfARow) {
  const Texts answers{lines(5, " ") + "أول", lines(5, " ") + "ثان"};
  settings.reading.fields = {"q", "a"};
  settings.val_paths = {scratch.write("val.csv", std::format("q,a\n{0},نعم\n{0},لا", kLong))};
  settings.paths = {
      scratch.write("a.csv", std::format("q,a\n{0},{1}\n{0},{2}", kLong, answers[0], answers[1]))};
  run();
  EXPECT_THAT(stored("train.tokens"),
              ElementsAre(kLong + '\n' + answers[0], kLong + '\n' + answers[1]));
}

TEST_F(Preparing, HoldsOutWholeRows) {
  Texts rows;
  std::string table = "q,a\n";
  for (int n = 0; n < 24; ++n) {
    const std::string question = lines(1, ""), answer = lines(1, "");
    rows.push_back(std::format("{}\n{}", question, answer));
    table += std::format("{},{}\n", question, answer);
  }
  settings.reading.fields = {"q", "a"};
  settings.paths = {scratch.write("a.csv", table)};
  run();
  Texts found = stored("val.tokens");
  EXPECT_FALSE(found.empty());
  std::ranges::copy(stored("train.tokens"), std::back_inserter(found));
  EXPECT_THAT(found, testing::UnorderedElementsAreArray(rows));
}

TEST_F(Preparing, LearnsNoRowThatSharesItsPassageWithAHeldOutRow) {
  const std::string asked = lines(4, " "), other = lines(4, " ");
  std::string rows = "passage,question\n";
  for (int n = 0; n < 8; ++n) rows += std::format("{0},سؤال {2}\n{1},سؤال {2}\n", asked, other, n);
  settings.reading.fields = {"passage", "question"};
  scratch.write("set/train.csv", rows);
  scratch.write("set/test.csv", std::format("passage,question\n{},سؤال آخر", asked));
  scratch.write("set/dev.csv", "passage,question\nقمر,نجم");
  settings.paths = {scratch / "set"};
  run();
  EXPECT_THAT(stored("train.tokens"),
              AllOf(testing::SizeIs(8), testing::Each(testing::StartsWith(other + "\nسؤال"))));
}

TEST_F(Preparing, LearnsNoLineOfAPlainTestFile) {
  const std::string first = lines(2, "\n"), last = lines(1, "");
  scratch.write("set/train.txt", first + "طلع القمر على الدار\n" + last);
  scratch.write("set/test.txt", "نام الطير في العش\nطلع القمر على الدار");
  settings.val_paths = {scratch.write("val.txt", "نص آخر")};
  settings.paths = {scratch / "set"};
  run();
  EXPECT_THAT(stored("train.tokens"), ElementsAre(first + last));
}

TEST_F(Preparing, LearnsNoTestSentenceThatAnotherFileRepeats) {
  const std::string train = lines(3);
  scratch.write("voice/train.txt", train);
  scratch.write("voice/dev.txt", "نام الولد");
  scratch.write("voice/test.txt", "طلع القمر");
  scratch.write("voice/validated.txt", train + "نام الولد\n\n" + times(9, "طلع القمر\n"));
  settings.paths = {scratch / "voice"};
  run();
  EXPECT_EQ(stored("train.tokens").size(), 3);
  EXPECT_THAT(stored("val.tokens"), ElementsAre("نام الولد"));
}

TEST_F(Preparing, TakesNoTitlesOfBooksForTheNamesOfADataSet) {
  const auto skipped = [&](const Strings& names) {
    fs::remove_all(scratch / "set");
    for (const std::string& name : names) scratch.write("set/" + name + ".txt", lines(3));
    settings.paths = {scratch / "set"};
    return run().read.skipped_files;
  };
  EXPECT_EQ(skipped({"The Girl on the Train", "Val McDermid", "The Turing Test"}), 0);
  EXPECT_THAT(warnings.take(), Not(HasSubstr("data set")));
  EXPECT_EQ(skipped({"the_girl_on_the_train", "val-mcdermid", "the-turing-test"}), 0);
  EXPECT_EQ(skipped({"ar_padt-ud-train", "ar_padt-ud-test"}), 1);
  EXPECT_EQ(skipped({"train-00000-of-00002-9f3a1c", "test-00000-of-00001-b27e05"}), 1);
  EXPECT_EQ(skipped({"train", "test_unlabelled"}), 1);
  EXPECT_EQ(skipped({"DA_train_labeled", "DA_test_unlabeled"}), 1);
}

TEST_F(Preparing, ComparesADocumentOfSeveralPartsAsOne) {
  std::string book;
  for (int i = 0; book.size() < 1 << 20; ++i) book += std::format("سطر قصير {}\n", i);
  book += "تمت";  // A part of its own, and the same as the first document.
  settings.val_paths = {scratch.write("val.txt", "نص آخر")};
  const PrepareReport report = run(std::format("تمت\n\n{0}\n\n{0}", book));
  EXPECT_TRUE(stored("train.tokens") == (Texts{"تمت", book}));
  EXPECT_EQ(report.repeats.documents, 1);
}

TEST_F(Preparing, TakesGivenValidationTextOutOfTrainingAndSaysSo) {
  settings.val_paths = {scratch.write("val.txt", std::format("أمل\n\n{0}\n\nأمل", kLong))};
  const std::string fresh = lines(1, "");
  const std::string text = std::format("اَمل\n\n{}\n{}", fresh, kLongRespelt);
  const PrepareReport report = run(text);
  EXPECT_THAT(stored("train.tokens"), ElementsAre(fresh));
  EXPECT_THAT(stored("val.tokens"), ElementsAre("أمل", kLong, "أمل"));
  EXPECT_THAT(warnings.take(),
              HasSubstr("overlaps the validation text (documents: 1, long lines: 1)"));
  EXPECT_THAT(report.text(), HasSubstr("Overlap     1 document, 1 long line (dropped)"));

  settings.keep_duplicates = true;
  run(text);
  EXPECT_THAT(warnings.take(), HasSubstr("validation will flatter the model"));
  settings.keep_duplicates = false;
  settings.val_paths = settings.paths;
  EXPECT_THAT([&] { run(); }, refuses("Give --val other text"));
}

TEST_F(Preparing, LearnsNoPieceFromValidationText) {
  std::string val;
  for (int i = 0; i < 500; ++i) val += " ظبي";
  settings.val_paths = {scratch.write("val.txt", val)};
  run(lines(20));
  EXPECT_EQ(Tokenizer::load(folder / "tokenizer").encode("ظ").size(),
            3U);  // A space, and two bytes.
}

TEST_F(Preparing, UsesAGivenTokenizerWithItsNormaliser) {
  settings.strip_diacritics = true;
  run(lines(20));
  settings.tokenizer = Tokenizer::load(folder / "tokenizer");
  settings.strip_diacritics = false;
  settings.val_paths = {scratch.write("val.txt", "كَتَبَ")};
  EXPECT_EQ(run(lines(5)).normalized.diacritics, 3);
  EXPECT_THAT(stored("val.tokens"), ElementsAre("كتب"));
  EXPECT_EQ(TokenFile(folder / "val.tokens").header().tokenizer_fingerprint,
            settings.tokenizer->fingerprint());

  scratch.write("val.txt", "\u064E");
  EXPECT_THAT([&] { run(); }, refuses("val.txt once it is normalised"));
  settings.tokenizer = Tokenizer::train({"باب"}, 264);
  settings.strip_diacritics = true;
  EXPECT_THAT([&] { run(); }, refuses("keeps diacritics"));
}

TEST_F(Preparing, NamesAReversedFileAndLeavesItAsItIs) {
  const std::string reversed = "ةريبكلا ةسردملا ىلإ ةبلاطلا تبهذ";
  settings.paths = {scratch.write("book.txt", kLong), scratch.write("scan.txt", reversed)};
  settings.val_paths = {scratch.write("val.txt", "الحرف ة هو التاء المربوطة")};
  EXPECT_THAT(run().reversed_files, ElementsAre(settings.paths[1]));
  EXPECT_THAT(warnings.take(), AllOf(HasSubstr("scan.txt seems to be reversed"),
                                     Not(HasSubstr("book.txt")), Not(HasSubstr("Arabic. If"))));
  EXPECT_THAT(stored("train.tokens"), ElementsAre(kLong, reversed));
}

TEST_F(Preparing, LearnsOnlyTheTrainingSplitOfADataSet) {
  const std::string train = lines(1, "") + lines(1, ""), validation = lines(1, ""),
                    test = lines(1, "");
  const fs::path set = scratch / "train_test";
  const Strings files{scratch.write(set / "data/train-00.txt", train),
                      scratch.write(set / "Dev/latest.txt", validation),
                      scratch.write(set / "data/ar_test.txt", test)};
  settings.paths = {set};
  EXPECT_EQ(run().read.skipped_files, 1);
  EXPECT_THAT(stored("train.tokens"), ElementsAre(train));
  EXPECT_THAT(stored("val.tokens"), ElementsAre(validation));
  EXPECT_THAT(warnings.take(), AllOf(HasSubstr("ar_test.txt"), HasSubstr("latest.txt")));

  settings.val_paths = {scratch.write("mine.txt", lines(1, ""))};
  for (const Strings& paths : {Strings{set}, Strings{files[0], files[2]}}) {
    settings.paths = paths;
    run();
    EXPECT_THAT(stored("train.tokens"), ElementsAre(train));
  }
  settings.paths = {set, files[2]};
  run();
  EXPECT_THAT(stored("train.tokens"), ElementsAre(train, test));
  EXPECT_EQ(read_path(set).size(), 3) << "scoring reads all that it is given";
}

TEST_F(Preparing, FindsACopyOfTheValidationTextThatWasTypedWithPersianLetters) {
  const std::string others = lines(5), copy = lines(1, " في الكتاب");
  settings.val_paths = {scratch.write("val.txt", copy)};
  EXPECT_EQ(
      run(others + absl::StrReplaceAll(copy, {{"ي", "\u06CC"}, {"ك", "\u06A9"}})).overlap.documents,
      1);
}

TEST_F(Preparing, GivesTheSameFilesOnAnyNumberOfThreads) {
  // Enough documents to fill more than one batch, with repeats from one batch to the next.
  std::string text = lines(500);
  for (int i = 0; i < 200'000; ++i)
    text += std::format("سطر {} من {} {}\n\n", i % 500, i / 500 % 380, std::string(40, 'a'));
  EXPECT_EQ(run(text).repeats.documents, 10'000);
  const std::string first = stored_bytes(folder);
  settings.threads = 5;
  run();
  EXPECT_TRUE(stored_bytes(folder) == first);
}

TEST_F(Preparing, RefusesWhatCannotWorkAndKeepsTheEarlierResult) {
  EXPECT_THAT([&] { run("قمر"); }, refuses("only 6 bytes of training text"));
  EXPECT_FALSE(is_prepared(folder));
  run(lines(20));
  const std::string earlier = stored_bytes(folder);
  EXPECT_THAT([&] { run(lines(20) + "\xFF"); }, refuses("not valid utf-8"));
  settings.vocab_size = 100;
  EXPECT_THAT([&] { run(lines(20)); }, refuses("Use --vocab-size"));
  settings.paths = settings.val_paths = {"-"};
  EXPECT_THAT([&] { run(); }, refuses("only once"));
  EXPECT_TRUE(is_prepared(folder));
  EXPECT_TRUE(stored_bytes(folder) == earlier);
}

TEST_F(Preparing, NeitherOverwritesOtherFilesNorReadsItsOwn) {
  const std::string text = lines(20);
  scratch.write("data/data.json", "mine");
  EXPECT_THAT([&] { run(text); }, refuses("would overwrite"));
  EXPECT_EQ(read_file(folder / "data.json"), "mine");
  fs::remove(folder / "data.json");
  run(text);
  settings.paths = {scratch.path()};
  EXPECT_EQ(run().read.files, 1);
  EXPECT_THAT(warnings.take(), Not(HasSubstr(".json has no field")));
  folder = scratch / "a.txt/data";
  EXPECT_THAT([&] { run(); }, refuses("cannot create the folder"));
}

TEST_F(Preparing, IsNeverTakenForFinishedWhenKilled) {
  const std::string text = lines(100);
  for (const bool over_earlier_result : {false, true}) {
    for (const std::string_view fatal : {"Reading", "Learning pieces", "Encoding"}) {
      if (!over_earlier_result) fs::remove_all(folder);
      const auto killed = [&] {
        progress = [&](std::string_view stage, double) {
          if (stage == fatal) raise(SIGKILL);
        };
        run(text);
      };
      EXPECT_EXIT(killed(), testing::KilledBySignal(SIGKILL), "");
      EXPECT_THAT([&] { is_prepared(folder); }, refuses("did not finish"));
      run(text);
      EXPECT_TRUE(is_prepared(folder));
    }
  }
}

TEST_F(Preparing, IsNeverTakenForFinishedWhenAWriteFails) {
  // Each of these is written after the earlier result has begun to be replaced.
  for (const char* name : {"tokenizer/tokenizer.model", "tokenizer/tokenizer.json"}) {
    run(lines(20));
    fs::create_directory(partial_path(folder / name));
    EXPECT_THAT([&] { run(lines(20)); }, refuses("cannot write"));
    EXPECT_THAT([&] { is_prepared(folder); }, refuses("did not finish"));
    fs::remove(partial_path(folder / name));
  }
}

TEST_F(Preparing, SaysThatTheDiskIsFullAndKeepsTheEarlierResult) {
  run(lines(200));
  const std::string earlier = stored_bytes(folder);
  rlimit original{};
  getrlimit(RLIMIT_FSIZE, &original);
  const rlimit full{1000, original.rlim_max};
  const auto handler = signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &full);
  std::string message;  // Checked later, because the test's own output may be a file.
  try {
    run();
  } catch (const UserError& error) {
    message = error.what();
  }
  setrlimit(RLIMIT_FSIZE, &original);
  signal(SIGXFSZ, handler);
  EXPECT_THAT(message, HasSubstr("Free some disk space"));
  EXPECT_TRUE(is_prepared(folder));
  EXPECT_TRUE(stored_bytes(folder) == earlier);
}

TEST_F(Preparing, RefusesADamagedOrFutureReport) {
  run(lines(20));
  scratch.write("data/data.json", R"({"format_version": 99})");
  EXPECT_THAT([&] { is_prepared(folder); }, refuses("format version 99"));
  scratch.write("data/data.json", R"({"format_vers)");
  EXPECT_THAT([&] { is_prepared(folder); }, refuses("data.json is damaged"));
}

}  // namespace
}  // namespace intibah
