// Corpora as people have them: their markup, their separators, and the signs of a misreading.
#include "tests/data/preparing.h"
#include "tests/data/saving.h"

namespace intibah {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

const std::string kBook =
    "\uFEFF######OpenITI#\r\n\r\n#META# 010.AuthorNAME\t:: NODATA\r\nبقية الرأس\r\n"
    "#META#Header#End#\r\n\r\n### | AUTO باب القطة\r\n# جاءت القطة ms001 "
    "الصغيرة،\r\nPageV01P002\r\n"
    "~~ونامت  بين الكتب. PageV01P003\r\n----NO PAGE NO------\r\n# 1|2| طلع القمر %~% ونام "
    "الطير\r\n";
const std::string kProse = "باب القطة\nجاءت القطة الصغيرة، ونامت بين الكتب.\nطلع القمر ونام الطير";

std::string times(int count, const std::string& line) {
  std::string text;
  while (count-- > 0) text += line + '\n';
  return text;
}

TEST_F(Reading, TakesOpenItiBooksAsProseAndNamesTheNotesThatItLeavesOut) {
  scratch.write("0100Katib.Kitab.Shamela01-ara1", kBook);
  for (const char* name : {"README.md", "text_questionnaire.md", "0100Katib.yml"})
    scratch.write(name, "لا");
  EXPECT_THAT(read_path(scratch.path()), ElementsAre(kProse));
  EXPECT_THAT(warnings.take(), AllOf(HasSubstr("notes on the corpus"), HasSubstr("README.md"),
                                     HasSubstr("questionnaire.md"), HasSubstr("0100Katib.yml")));
  EXPECT_THAT(read("book.txt", kBook), ElementsAre(kProse));
  EXPECT_THAT(read("book.txt", "######OpenITI#\n# % بلغت 45%، <span id=a>ثم</span> ٥% % نامت"),
              ElementsAre("بلغت 45%، ثم ٥% نامت"));
}

TEST_F(Reading, TakesWikiExtractorsOutputInBothItsForms) {
  const std::string article = "<doc id=\"1\" title=\"قمر\">\nقمر\n\nيطلع ليلا.\n\n</doc>\n";
  scratch.write("AA/wiki_00", article + article);
  scratch.write("AB/wiki_00.bz2", compressed(R"({"id": "2", "text": "نجم"})", ".bz2"));
  EXPECT_THAT(read_path(scratch.path()),
              ElementsAre("قمر\n\nيطلع ليلا.", "قمر\n\nيطلع ليلا.", "نجم"));
  EXPECT_EQ(warnings.take(), "");
}

TEST_F(Reading, UndoesWikiExtractorsEscapesOnceAndNobodyElses) {
  const std::string escaped = "أ &amp; ب &amp;lt;", plain = "أ & ب &lt;";
  EXPECT_THAT(read("a", "<doc id=\"1\">\n" + escaped + "\n</doc>"), ElementsAre(plain));
  EXPECT_THAT(read("wiki_00", R"({"text": ")" + escaped + "\"}"), ElementsAre(plain));
  EXPECT_THAT(read("a.jsonl", R"({"revid": "1", "text": ")" + escaped + "\"}"), ElementsAre(plain));
  EXPECT_THAT(read("a.jsonl", R"({"text": ")" + escaped + "\"}"), ElementsAre(escaped));
}

TEST_F(Reading, UnescapesNumbersWithLeadingZerosAndMakesNoZeroByte) {
  reading.unescape = true;
  EXPECT_THAT(read("a.txt", "قمر &#039; &#x0627; &#x00; &#0;"), ElementsAre("قمر ' ا &#x00; &#0;"));
}

TEST_F(Reading, GivesTheCureForADocumentOrAWorkbookAndNeverUtf16ForAZipFile) {
  const std::string zip("PK\3\4\x14\0\0", 7);
  for (const auto& [name, cure] : std::map<std::string, std::string>{{"a.HTM", "pandoc"},
                                                                     {"a.docx", "pandoc"},
                                                                     {"a.epub", "pandoc"},
                                                                     {"a.xlsx", "CSV"},
                                                                     {"a.zip", "unpack"},
                                                                     {"a.txt", "unpack"}}) {
    EXPECT_THAT(reading_of(name, zip), refuses(cure)) << name;
  }
  scratch.write("pages/a.html", "<p>قمر</p>");
  EXPECT_THAT([&] { read_path(scratch / "pages"); }, refuses("warnings above"));
  EXPECT_THAT(warnings.take(), HasSubstr("pandoc"));
  reading.removals = {"<[^>]*>"};
  EXPECT_THAT(read_path(scratch / "pages/a.html"), ElementsAre("قمر"));
}

TEST_F(Reading, EndsDocumentsAtASeparatorAndThenNotAtBlankLines) {
  const std::string text = "قمر\n\nليل\n<|endoftext|>\nنجم <|endoftext|> ريح<|endoftext|>";
  EXPECT_THAT(read("a.txt", text), ElementsAre("قمر\n\nليل", "نجم", "ريح"));
  reading.separator = "***";
  EXPECT_THAT(read("a.txt", "قمر\n\nليل\n***\nنجم"), ElementsAre("قمر\n\nليل", "نجم"));
  EXPECT_THAT(read("a.jsonl", R"({"text": "قمر***نجم"})"), ElementsAre("قمر", "نجم"));
}

TEST_F(Reading, RemovesMatchesWithinLinesAndEndsNoDocumentByThat) {
  reading.removals = {"<[^>]*>", R"(^\d+$)", "x*"};
  EXPECT_THAT(read("a.txt", "<i>قمر</i>x\n12\nعام 12"), ElementsAre("قمر\nعام 12"));
  EXPECT_THAT(read("a.jsonl", R"({"text": "<i>قمر\r\n12\r\nنجم"})"), ElementsAre("قمر\nنجم"));
  reading.removals = {"(a"};
  EXPECT_THAT(reading_of("a.txt", "قمر"), refuses("RE2's syntax"));
}

TEST_F(Reading, TakesTheFormatThatItIsToldInFoldersToo) {
  scratch.write("a.txt", "قمر\tPOS\n");
  scratch.write("b", "نجم\tNEG\n");
  reading = {.fields = {"1"}, .format = Format::tsv};
  EXPECT_THAT(read_path(scratch.path()), ElementsAre("قمر", "نجم"));
}

TEST_F(Reading, CallsAnArchiveAnArchiveAndAdvisesUtf16OnlyForThat) {
  const std::string tar = "news.txt" + std::string(249, '\0') + "ustar" + std::string(250, '\0');
  EXPECT_THAT(reading_of("a b.tar.gz", compressed(tar, ".gz")), refuses("tar -xf '"));
  EXPECT_THAT(reading_of("a.txt", tar), refuses("is zero. If it is an archive"));
  EXPECT_THAT(reading_of("a.txt", encoded("نامت القطة", "utf-16be")),
              refuses("--encoding utf-16be"));
}

TEST_F(Reading, WarnsOfMisreadTextWithAnExampleAndTheCure) {
  for (const auto& [line, cure] :
       std::map<std::string, std::string>{{"نامت القطة هنا\tPOS", "--field"},
                                          {"00:00:01,000 --> 00:00:01,900", "--remove"},
                                          {"<i>نامت القطة</i>", "--remove"},
                                          {"ط§ظ„ظ‚ط·ط©", "--encoding"},
                                          {"Ø§Ù„Ù‚Ø·Ø©", "--encoding"},
                                          {"ÇáÞØÉ", "windows-1256"},
                                          {"???? ????? ???.", "get the file again"},
                                          {"oid sha256:ab12", "little or no Arabic"},
                                          {"ف\u06CC ال\u06A9تاب", "Persian"},
                                          {"نامت واألم هنا", "PDF"}}) {
    read("a.txt", times(3, line + "\nسطر"));
    EXPECT_THAT(warnings.take(),
                AllOf(HasSubstr("a.txt looks like"), HasSubstr(line), HasSubstr(cure)));
    read("a.txt", times(3, line) + times(70, "سطر سليم من الكلام"));
    EXPECT_EQ(warnings.take(), "") << "a few stray lines";
  }
  read("verse.txt", times(5, "طلع القمر على الدار\tونام الطير في العش"));
  read_path(SOURCE_DIR "/data/stories");
  EXPECT_THAT(warnings.take(), Not(HasSubstr("looks like")));
}

TEST_F(Reading, TakesNoWordOfANumberedListForAHeader) {
  read("words.txt", "1\tقمر\t9\n2\tنجم\t8\n3\tليل\t7\n");
  EXPECT_THAT(warnings.take(), HasSubstr("--format tsv --field 2\n"));
}

TEST_F(Reading, OneEscapeDrawsAWarningAndOneSlipInManyShortFilesDoesNot) {
  read("a.txt", times(20'000, "سطر سليم من الكلام\n") + "قال &quot;نعم");
  EXPECT_THAT(warnings.take(), HasSubstr("--unescape"));
  for (int n = 0; n < 40; ++n)
    scratch.write(std::format("news/{}.txt", n), n == 7 ? "نامت واألم هنا" : "نامت هنا");
  read_path(scratch / "news");
  EXPECT_EQ(warnings.take(), "");
  for (int n = 0; n < 20; ++n) scratch.write(std::format("news/{}.txt", n), "نامت واألم هنا");
  read_path(scratch / "news");
  EXPECT_THAT(warnings.take(), HasSubstr("PDF"));
}

TEST_F(Reading, RefusesEndlessBlankLinesAndCutsALongLineBetweenWords) {
  reading.split_on = SplitOn::file;
  EXPECT_THAT(reading_of("a.txt", "قمر\n" + times(17'000, std::string(1000, ' '))),
              refuses("over the limit of 16 MiB of blank lines"));
  std::string line, joined;
  while (line.size() < 3'000'000) line += "قمر ونجم ";
  ReadCounts counts;
  read_parts({scratch.write("a.txt", line)}, {}, counts,
             [&](const Part& part, const Origin&, double) {
               EXPECT_EQ(part.opens_document, joined.empty());
               EXPECT_TRUE(part.text.size() <= 1 << 20 && (joined.empty() || part.text[0] == ' '));
               joined += part.text;
             });
  EXPECT_TRUE(joined == line);
}

}  // namespace
}  // namespace intibah
