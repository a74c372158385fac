// Text files, encodings, compression, folders and standard input.
#include <sys/stat.h>

#include "data/read/formats.h"
#include "tests/data/reading.h"
#include "tests/data/saving.h"
#include "tests/tokenizer/random_text.h"

namespace intibah {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST_F(Reading, SplitsTextAtBlankLinesOrAsAsked) {
  const std::string text = "\n# قمر\n  ليل  طويل \n \u200F\n\nنجم\n";
  EXPECT_THAT(read("a.md", text), ElementsAre("# قمر\n  ليل  طويل ", "نجم"));
  reading.split_on = SplitOn::line;
  EXPECT_THAT(read("a.txt", text), ElementsAre("# قمر", "  ليل  طويل ", "نجم"));
  reading.split_on = SplitOn::file;
  EXPECT_THAT(read("a.txt", text), ElementsAre("# قمر\n  ليل  طويل \n \u200F\n\nنجم"));
  EXPECT_THAT(warnings.take(), IsEmpty());
}

TEST_F(Reading, HandsOverALongDocumentInBoundedParts) {
  std::string text = "أول";
  while (text.size() < 3'000'000) text += "\nسطر من كتاب طويل لا فراغ بين سطوره";
  std::string joined;
  ReadCounts counts;
  read_parts({scratch.write("a.txt", text)}, {}, counts,
             [&](const Part& part, const Origin&, double) {
               EXPECT_EQ(part.opens_document, joined.empty());
               EXPECT_LT(part.text.size(), 1'100'000U);
               joined += part.text;
             });
  EXPECT_TRUE(joined == text);
  EXPECT_TRUE(read_path(scratch / "a.txt") == Texts{text});
}

TEST_F(Reading, RefusesALineOverTheLimit) {
  const std::string block = compressed(std::string(1 << 20, 'a'), ".zst");
  std::string bytes = compressed("أول\n", ".zst");
  for (size_t size = 0; size <= kLongestLine; size += 1 << 20) bytes += block;
  EXPECT_THAT(reading_of("a.txt.zst", bytes), refuses("line 2: over the limit of 64 MiB"));
}

TEST_F(Reading, ObeysAByteOrderMarkAndOtherwiseTheSetting) {
  for (const char* encoding : {"windows-1256", "iso-8859-6", "utf-16le"}) {
    reading.encoding = encoding;
    EXPECT_THAT(read("a.txt", encoded("سلام عليكم", encoding)), ElementsAre("سلام عليكم"));
    for (const char* marked : {"utf-8", "utf-16le", "utf-16be", "utf-32le", "utf-32be"}) {
      EXPECT_THAT(read("a.csv", encoded("\uFEFFtext\r\nسلام 😀", marked)), ElementsAre("سلام 😀"));
    }
  }
  EXPECT_THAT(warnings.take(), IsEmpty());
}

TEST_F(Reading, TakesUtf16WithNoMarkAsLittleEndian) {
  reading.encoding = "utf-16";
  EXPECT_THAT(read("a.txt", encoded("سلام عليكم", "utf-16le")), ElementsAre("سلام عليكم"));
}

TEST_F(Reading, UnpacksZstdWithALongWindow) {
  // A frame that asks for a window of 2 GiB, with one block that is stored as it is.
  const std::string frame("\x28\xB5\x2F\xFD\x00\xA8\x31\x00\x00", 9);
  EXPECT_THAT(read("a.txt.zst", frame + "قمر"), ElementsAre("قمر"));
}

TEST_F(Reading, PlacesBytesThatDoNotDecodeAndGuessesNothing) {
  const std::string old = encoded("سلام عليكم", "windows-1256");
  EXPECT_THAT(reading_of("a.txt", "ب\n" + old),
              refuses("a.txt, line 2: not valid utf-8 at byte 3"));
  EXPECT_THAT(reading_of("a.jsonl", old), refuses("--encoding windows-1256"));
  EXPECT_THAT(reading_of("a.txt", "سل\xFFام"), refuses("iconv -c"));
  for (const std::string ending : {"\n", "\r\n", "\r"}) {
    std::string text;
    for (int i = 0; i < 30'000; ++i) text += "ب" + ending;
    EXPECT_THAT(reading_of("a.txt", text + old),
                refuses(std::format("line 30001: not valid utf-8 at byte {}.", text.size())));
  }
  EXPECT_THAT(reading_of("a.txt", std::string("ب") + '\0'), refuses("byte 2 is zero"));
  EXPECT_THAT(reading_of("a.txt", encoded("\uFEFFأ\r\nب\r\n", "utf-16le") + "\x01\xDC  "),
              refuses("line 3: not valid UTF-16LE at byte 14"));
  EXPECT_THAT(reading_of("a.txt", "سلام\xD8"), refuses("may have been cut off"));
  EXPECT_THAT(reading_of("a.txt", encoded("سلام عليكم", "utf-16le")), refuses("utf-16le"));

  reading.encoding = "windows-1256";
  EXPECT_NE(read("a.txt", "سلام"), Texts{"سلام"});
  EXPECT_THAT(warnings.take(), HasSubstr("a.txt looks like it has little or no Arabic"));
  reading.encoding = "arabic-9";
  EXPECT_THROW(read("a.txt", "سلام"), UsageError);
}

TEST_F(Reading, UnpacksEveryMemberOfAnArchiveAndRefusesABrokenOne) {
  for (const std::string extension : {".gz", ".zst", ".bz2", ".xz"}) {
    const std::string bytes = compressed("text\nقمر\n", extension) + compressed("نجم\n", extension);
    EXPECT_THAT(read("a.csv" + extension, bytes), ElementsAre("قمر", "نجم"));
    EXPECT_THAT(read("a.csv" + extension, bytes + std::string(70'000, 0)),
                ElementsAre("قمر", "نجم"));
    EXPECT_THAT(reading_of("a.csv" + extension, bytes.substr(0, bytes.size() - 3)),
                refuses("Check that it is complete"));
    EXPECT_THAT(reading_of("a.txt" + extension, "نص غير مضغوط"), refuses("what its name says"));
  }
  EXPECT_THAT(reading_of("a.txt", compressed("قمر", ".gz")), refuses("If it is an archive"));
}

TEST_F(Reading, ReturnsAnyTextInAnyEncodingLineEndingAndArchive) {
  std::mt19937 random(1);
  const auto pick = [&](const Texts& options) { return options[random() % options.size()]; };
  for (int round = 0; round < 24; ++round) {
    const std::string ending = pick({"\n", "\r\n", "\r"});
    // Long enough for characters and line endings to straddle the reader's blocks.
    Texts documents(round % 4 == 0 ? 4000 : 20);
    std::string file = "\uFEFF";
    for (std::string& document : documents) {
      std::string line = "س" + random_text(random, 8);
      std::erase_if(line, [](char byte) { return byte == '\n' || byte == '\r' || byte == '\0'; });
      document = std::format("{0}\n{0}", line);
      file += std::format("{0}{1}{0}{1}{1}", line, ending);
    }
    file = encoded(file, pick({"utf-8", "utf-16le", "utf-16be"}).c_str());
    const std::string extension = pick({"", ".gz", ".zst", ".bz2", ".xz"});
    if (!extension.empty()) file = compressed(file, extension);
    ASSERT_TRUE(read("a.txt" + extension, file) == documents) << "round " << round;
  }
}

TEST_F(Reading, TakesCrlfAcrossABlockAsOneLineEnd) {
  for (size_t size = 65533; size < 65538; ++size) {
    const std::string line(size, 'a');
    EXPECT_TRUE(read("a.txt", line + "\r\nب") == Texts{line + "\nب"}) << size;
  }
}

TEST_F(Reading, WalksAFolderInOrderAndCountsWhatItSkips) {
  scratch.write("c.TXT", "ثلاثة");
  scratch.write("b/كتب/x.JSONL.GZ", compressed(R"({"text": "اثنان"})", ".gz"));
  scratch.write("a.md", "واحد");
  scratch.write("empty.txt", "");
  fs::create_directory_symlink(scratch.path(), scratch / "b/loop");
  for (const char* name : {"photo.jpg", "notes", ".hidden.txt", ".git/a.txt"}) {
    scratch.write(name, "لا");
  }
  scratch.write("photo.jpg", std::string("\xFF\xD8\0\0", 4));
  scratch.write("prices.csv", "item,price\nخبز,2");
  scratch.write("settings.json", "{\n\"sizes\": [10, true]\n}");
  EXPECT_THAT(read_path(scratch.path()), ElementsAre("واحد", "اثنان", "ثلاثة"));
  EXPECT_THAT(warnings.take(),
              testing::AllOf(HasSubstr("being hidden: "), HasSubstr(".hidden.txt"),
                             HasSubstr("photo.jpg"), HasSubstr("empty.txt has no text"),
                             HasSubstr("prices.csv has no field"), HasSubstr("settings.json")));
  EXPECT_EQ(count(scratch.path()).files, 4);
  EXPECT_EQ(count(scratch.path()).skipped_files, 6);
  EXPECT_THAT(read_path(scratch / "notes"), ElementsAre("لا"));
}

TEST_F(Reading, RefusesADamagedFileInAFolder) {
  const std::string article = "<doc id=\"1\">\nقمر\n</doc>\n";
  for (const auto& [name, bytes] : std::map<std::string, std::string>{
           {"b.json", R"([{"text": "قم)"},
           {"rows", R"({"text": "قم)"},
           {"wiki_00", article + "\xFF"},
           {"wiki_01.bz2", compressed(article, ".bz2").substr(0, 40)}}) {
    const Scratch folder;
    folder.write("a.txt", "نجم");
    folder.write(name, bytes);
    EXPECT_THAT([&] { read_path(folder.path()); }, refuses(name));
  }
}

TEST_F(Reading, SaysWhyThereIsNothingToRead) {
  EXPECT_THAT([&] { read_path(scratch / "lost.txt"); }, refuses("lost.txt: No such file"));
  scratch.write("talks.en", "The cat slept.");
  scratch.write("talks.ar", "نامت القطة.");
  EXPECT_THAT([&] { read_path(scratch.path()); }, refuses("The warnings above"));
  EXPECT_THAT(warnings.take(),
              testing::ContainsRegex("name them to read them.: [^,\n]*talks.ar.\n"));
  EXPECT_THAT(reading_of("a.txt", " \n\n"), refuses("a.txt. What was read is empty"));
  ASSERT_EQ(mkfifo((scratch / "pipe").c_str(), 0600), 0);
  EXPECT_THAT([&] { read_path(scratch / "pipe"); }, refuses("standard input"));
}

TEST_F(Reading, TakesTextOrJsonLinesFromStandardInput) {
  const auto piped = [&](const std::string& bytes) {
    static std::stringbuf input;
    input.str(bytes);
    std::cin.rdbuf(&input);
    return read_path("-");
  };
  std::streambuf* const original = std::cin.rdbuf();
  EXPECT_THAT(piped("{قمر}\n\nنجم"), ElementsAre("{قمر}", "نجم"));
  EXPECT_THAT(piped("\n{\"text\": \"قمر\"}\n{\"text\": \"نجم\"}"), ElementsAre("قمر", "نجم"));
  EXPECT_THAT([&] { piped("\xD3\xE1"); }, refuses("standard input, line 1"));
  reading.fields = {"body"};
  EXPECT_THAT([&] { piped("id,body\n1,قمر"); }, refuses("--format csv"));
  std::cin.rdbuf(original);
}

}  // namespace
}  // namespace intibah
