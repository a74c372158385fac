// JSON Lines, CSV, TSV and Parquet.
#include <arrow/io/file.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/writer.h>
#include <arrow/json/from_string.h>
#include <arrow/table.h>
#include <parquet/arrow/writer.h>
#include <parquet/stream_writer.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "base/utf8.h"
#include "tests/data/reading.h"
#include "tests/data/saving.h"
#include "tests/tokenizer/random_text.h"

namespace intibah {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Cells = std::vector<std::optional<std::string>>;

class Tables : public Reading {
 protected:
  // Columns id, title and text, in row groups of 150.
  std::string parquet_of(const Cells& texts,
                         parquet::Compression::type codec = parquet::Compression::SNAPPY) const {
    using namespace parquet;
    const auto column = [](const char* name, Type::type type, ConvertedType::type meaning) {
      return schema::PrimitiveNode::Make(name, Repetition::OPTIONAL, type, meaning);
    };
    const auto columns =
        schema::GroupNode::Make("schema", Repetition::REQUIRED,
                                {column("id", Type::INT64, ConvertedType::INT_64),
                                 column("title", Type::BYTE_ARRAY, ConvertedType::UTF8),
                                 column("text", Type::BYTE_ARRAY, ConvertedType::UTF8)});
    WriterProperties::Builder properties;
    properties.compression(codec)->data_pagesize(512)->dictionary_pagesize_limit(512);
    const fs::path path = scratch / ".parquet";
    {
      StreamWriter writer(ParquetFileWriter::Open(
          ::arrow::io::FileOutputStream::Open(path).ValueOrDie(),
          std::static_pointer_cast<schema::GroupNode>(columns), properties.build()));
      for (int64_t row = 0; row < std::ssize(texts); ++row) {
        if (row > 0 && row % 150 == 0) writer << EndRowGroup;
        writer << row << "عنوان" << texts[row] << EndRow;
      }
    }
    return read_file(path);
  }
};

std::string arrow_of(const arrow::Table& table, bool as_stream) {
  const auto bytes = arrow::io::BufferOutputStream::Create().ValueOrDie();
  auto options = arrow::ipc::IpcWriteOptions::Defaults();
  options.alignment = 64;  // As arrow-rs has it, which also pads the name at a file's start.
  const auto writer = (as_stream ? arrow::ipc::MakeStreamWriter(bytes, table.schema())
                                 : arrow::ipc::MakeFileWriter(bytes, table.schema(), options))
                          .ValueOrDie();
  if (!writer->WriteTable(table, 2).ok() || !writer->Close().ok())
    throw std::runtime_error("cannot write");
  return bytes->Finish().ValueOrDie()->ToString();
}

// Three rows, of which the second has no text.
std::shared_ptr<arrow::Table> stimuli() {
  const auto column = [](const auto& type, const char* cells) {
    return arrow::json::ArrayFromJSONString(type, cells).ValueOrDie();
  };
  return arrow::Table::Make(arrow::schema({arrow::field("item", arrow::int64()),
                                           arrow::field("text", arrow::large_utf8())}),
                            {column(arrow::int64(), "[7, 8, null]"),
                             column(arrow::large_utf8(), R"(["قمر", null, "نجم"])")});
}

std::string quoted_cell(const std::string& text) {
  std::string cell = "\"";
  for (const char byte : text) cell.append(byte == '"' ? 2 : 1, byte);
  return cell + '"';
}

TEST_F(Tables, AreReadAsSpreadsheetsSaveThem) {
  for (const std::string file : {
           "id,text\n1,قمر\n2,نجم",
           "ID; Text \r\n1,5;قمر\r\n\r\n2;\"نجم\"\r\n",
           "sep=;\n\"a,b,c\";TEXT\n1;قمر\n2;نجم\n",
           "text\tid\nقمر\t1\nنجم\t2\n",
           "\n,,\ntext,id,,\nقمر,1\nنجم,2,,,\n",
           "Text,text\nلا,قمر\nلا,نجم\n",
       }) {
    EXPECT_THAT(read("a.csv", file), ElementsAre("قمر", "نجم")) << file;
  }
  EXPECT_THAT(read("a.csv", "text,id\r\n\"قال:\r\n\r\n\"\"نعم\"\", ومضى\",1\r\n"),
              ElementsAre("قال:\n\n\"نعم\", ومضى"));
  EXPECT_THAT(read("a.csv", "text\nقمر, ونجم; وليل\n"), ElementsAre("قمر, ونجم; وليل"));
  EXPECT_EQ(warnings.take(), "");
}

TEST_F(Tables, KeepTheStrayQuotesOfAnUnquotedTsv) {
  EXPECT_THAT(read("a.tsv", "id\ttext\n1\t\"نعم\" قال\n2\t\"بلا ختام\n3\tختام\"\n4\t\"آخر"),
              ElementsAre("\"نعم\" قال", "\"بلا ختام", "ختام\"", "\"آخر"));
  EXPECT_THAT(read("a.csv", "text\n\"نعم\" قال\n\"بلا ختام\nقمر"),
              ElementsAre("\"نعم\" قال", "\"بلا ختام", "قمر"));
  EXPECT_EQ(warnings.take(), "");
  // This could as well be one cell that holds a tab.
  EXPECT_THAT(read("a.tsv", "id\ttext\n1\t\"قمر\n2\tنجم\""), ElementsAre("\"قمر", "نجم\""));
  EXPECT_THAT(warnings.take(), HasSubstr("line 2: a quote is not closed on its line"));
}

TEST_F(Tables, AreRefusedAtTheLineWhereARowWouldBeLost) {
  for (const auto& [file, message] : std::vector<std::pair<std::string, std::string>>{
           {"id,text\n1,\"قمر\n2,نجم\n", "line 2: a quoted cell is not closed"},
           {"id,text\n1,\"قمر\n2,\"نجم\"\n", "line 2: a quoted cell is not closed"},
           {"id,text\n1,\"أ\nب\"\n2,قمر, ونجم\n", "line 4: 3 cells, but the first row has 2"},
           {"id,text\n1,قمر\nونجم\n", "line 3: 1 cells"},
           {"text,text\nقمر,نجم\n", "several fields named \"text\""},
           {"جدول القصص\nid,text\n1,قمر\n", "delete any title above it"}}) {
    EXPECT_THAT(reading_of("a.csv", file), refuses(message));
  }
  for (const auto& [row, message] : std::vector<std::pair<std::string, std::string>>{
           {R"({"text": "نج)", "line 3: not valid JSON"},
           {R"({"n": )" + std::string(2000, '['), "line 3: nested past the limit"},
           {R"({"n": NaN})", "replace them with null"},
           {R"({"n": 1e999})", "line 3: a number is too large"},
           {R"({"text": "نج)"
            "\n"
            R"({"text": "م"})",
            "line 3: not valid JSON"},
           {R"({"text": [{"a": "نجم"}]})", "line 3: \"text\" holds a JSON object"}}) {
    EXPECT_THAT(reading_of("a.jsonl", "{\"text\": \"قمر\"}\n\n" + row), refuses(message));
  }
  EXPECT_THAT(read("a.jsonl", R"([{"text": "قمر"}, 100, true])"), ElementsAre("قمر"));
  EXPECT_THAT(reading_of("a.json", "[\"قمر\",\n\"نجم\""),
              refuses("line 2: the array is not closed"));
  EXPECT_THAT(reading_of("a.json", "[\"قمر\"\n\"نجم\"]"), refuses("line 2: a comma"));
  EXPECT_THAT(reading_of("a.csv", "text,n\n" + std::string(2'000'000, ',') + "a"),
              refuses("line 2: over the limit of 1000000 delimiters"));
}

TEST_F(Tables, CountEveryRowWithoutText) {
  for (const fs::path& path : {
           scratch.write("a.jsonl", "{\"text\":\"قمر\"}\n{}\n{\"text\":null}\n{\"text\":\" \"}"),
           scratch.write("a.csv", "id,text\n1,قمر\n2,\n,\n4,\" \"\n"),
           scratch.write("b.csv", "text\nقمر\n\"\"\n\"\"\n\" \"\n"),
           scratch.write("a.parquet", parquet_of({"قمر", std::nullopt, "", " "})),
       }) {
    EXPECT_THAT(read_path(path), ElementsAre("قمر"));
    EXPECT_THAT(warnings.take(), testing::ContainsRegex("no text: [a-z]+ ., [a-z]+ ., [a-z]+ .\\."))
        << path;
    EXPECT_EQ(count(path).empty_rows, 3);
    warnings.take();
  }
}

TEST_F(Tables, GiveEachDocumentItsRowAndOtherColumnsPastAnEmptyRow) {
  const auto file = arrow::io::FileOutputStream::Open(scratch / "a.parquet").ValueOrDie();
  ASSERT_TRUE(parquet::arrow::WriteTable(*stimuli(), arrow::default_memory_pool(), file).ok());
  ASSERT_TRUE(file->Close().ok());
  const auto rows_of = [](const fs::path& path, SplitOn split_on = SplitOn::blank_line) {
    std::string rows;
    read_documents({path}, {.split_on = split_on, .keeps_columns = true},
                   [&](const std::string& text, const Origin& origin) {
                     rows += std::format("{} {}", origin.row, text);
                     for (const auto& [name, cell] : origin.columns)
                       rows += std::format(" {}={}", name, cell);
                     rows += ';';
                   });
    return rows;
  };
  for (const fs::path& path :
       {scratch / "a.parquet", scratch.write("a.arrow", arrow_of(*stimuli(), true)),
        scratch.write("b.arrow", arrow_of(*stimuli(), false)),
        scratch.write("a.csv", "item,Text,\r\n7,قمر,\r\n\r\n8,,\r\n,نجم,\r\n"),
        scratch.write(
            "a.json",
            R"([{"item": 7, "text": "قمر"}, {"item": 8}, {"item": null, "text": "نجم"}])")}) {
    EXPECT_EQ(rows_of(path), "1 قمر item=7;3 نجم item=;") << path;
  }
  EXPECT_EQ(rows_of(scratch.write("b.csv", "text\nقمر\n\nنجم\n")), "1 قمر;3 نجم;");
  EXPECT_EQ(rows_of(scratch.write("a.txt", "قمر\n\nنجم\n"), SplitOn::line), "1 قمر;3 نجم;");
}

TEST_F(Tables, JoinTheChosenFieldsOrListTheirOwn) {
  for (const fs::path& path : {
           scratch.write("a.jsonl", R"({"id": 0, "text": "قمر", "title": "عنوان"})"),
           scratch.write("a.tsv", "id\ttext\ttitle\n0\tقمر\tعنوان"),
           scratch.write("a.parquet", parquet_of({"قمر"})),
       }) {
    reading.fields = {"Title", "text"};
    EXPECT_THAT(read_path(path), ElementsAre("عنوان\nقمر"));
    reading.fields = {"text", "body"};
    EXPECT_THAT(read_path(path), ElementsAre("قمر"));
    EXPECT_THAT(warnings.take(), HasSubstr("has no field \"body\""));
    reading.fields = {"body"};
    EXPECT_THAT([&] { read_path(path); }, refuses("no field \"body\". Its fields are \"id\", \"t"));
  }
  scratch.write("b.txt", "نجم");
  EXPECT_THAT(read_path(scratch.path()), ElementsAre("نجم"));
  EXPECT_EQ(count(scratch.path()).skipped_files, 4);
  EXPECT_THAT(warnings.take(), HasSubstr("a.parquet has no field \"body\""));
}

TEST_F(Tables, WithNoHeaderAreReadByNumber) {
  reading.fields = {"2"};
  EXPECT_THAT(read("a.csv", "2,\"قمر, وليل\"\n1,نجم"), ElementsAre("قمر, وليل", "نجم"));
  EXPECT_THAT(read("a.tsv", "1\tقمر, وليل, وريح\n2\tنجم"), ElementsAre("قمر, وليل, وريح", "نجم"));
  EXPECT_THAT(read("a.csv", "0,1,2\nلا,لا,قمر"), ElementsAre("قمر")) << "pandas' own header";
  EXPECT_THAT(read("a.parquet", parquet_of({"قمر"})), ElementsAre("عنوان"));
  reading.delimiter = ":";
  EXPECT_THAT(read("a.dat", "1,2:قمر\n3:نجم"), ElementsAre("قمر", "نجم"));
  reading.fields = {"3"};
  EXPECT_THAT(reading_of("a.csv", "1:قمر"), refuses("no field \"3\""));
  reading.delimiter = "،";
  EXPECT_THROW(read("a.csv", "1،قمر"), UsageError);
}

TEST_F(Tables, GiveANestedFieldThroughLists) {
  const std::string first = R"([{"role": "a", "content": "قمر"}, {"content": "نجم"}])";
  const std::string second = R"([{"content": null}, {"content": "ليل"}])";
  const auto type = arrow::list(arrow::struct_(
      {arrow::field("role", arrow::utf8()), arrow::field("content", arrow::utf8())}));
  const auto column =
      arrow::json::ArrayFromJSONString(type, std::format("[{}, [], {}]", first, second))
          .ValueOrDie();
  const auto table = arrow::Table::Make(arrow::schema({arrow::field("turns", type)}), {column});
  const auto file = arrow::io::FileOutputStream::Open(scratch / "a.parquet").ValueOrDie();
  ASSERT_TRUE(parquet::arrow::WriteTable(*table, arrow::default_memory_pool(), file).ok());
  ASSERT_TRUE(file->Close().ok());
  scratch.write("a.json", std::format(R"([{{"turns": {}}}, {{"content": "لا"}}, {{"turns": {}}}])",
                                      first, second));
  scratch.write("a.arrow", arrow_of(*table, true));
  reading.fields = {"turns.content"};
  for (const char* name : {"a.parquet", "a.arrow", "a.json"})
    EXPECT_THAT(read_path(scratch / name), ElementsAre("قمر\nنجم", "ليل")) << name;
  reading.fields = {"text"};
  EXPECT_THAT([&] { read_path(scratch / "a.json"); }, refuses("\"turns.content\""));
}

TEST_F(Tables, InJsonCountEachHalfOfACharacter) {
  const fs::path path =
      scratch.write("a.jsonl", R"({"text": "\ud83d\ude00 \\ud83d \ude00\ud83d"})");
  EXPECT_THAT(read_path(path), ElementsAre("😀 \\ud83d \uFFFD\uFFFD"));
  EXPECT_EQ(count(path).replaced, 2);
}

TEST_F(Tables, InAJsonArrayMayFillALineOfAnyLength) {
  const std::string row =
      std::format(R"({{"n": "{}", "text": "قمر"}},)", std::string(1 << 20, 'a'));
  const std::string block = compressed(row, ".zst");
  std::string bytes = compressed("[", ".zst");
  for (int rows = 0; rows < 70; ++rows) bytes += block;
  EXPECT_EQ(read("a.json.zst", bytes + compressed("\"نجم\"]", ".zst")).size(), 71);
}

TEST_F(Tables, InParquetMustBeWholeAndHoldUtf8Strings) {
  const std::string file = parquet_of({"قمر", "نجم\xFF"});
  EXPECT_THAT(reading_of("a.parquet", file), refuses("row 2: not valid UTF-8 at byte 6"));
  EXPECT_THAT(reading_of("a.parquet", file.substr(0, 100)), refuses("downloaded whole"));
  EXPECT_THAT(reading_of("a.parquet", ""), refuses("downloaded whole"));
  reading.fields = {"id"};
  EXPECT_THAT(reading_of("a.parquet", file), refuses("\"id\" does not hold strings"));
}

TEST_F(Tables, ReturnAnyTextThatWasWrittenToThem) {
  std::mt19937 random(1);
  const Texts syntax{"\"", "\"\"", ",", ";", "\t", "\n", "\n\n", "\\", "|", "\",\"", "\"\n\""};
  for (int round = 0; round < 12; ++round) {
    Texts texts(1 + random() % 400);
    const char delimiter = ",;\t|"[round % 4];
    std::string json_lines;
    std::string table = std::format("id{0}text{0}\"a\nnote\"\r\n", delimiter);
    for (std::string& text : texts) {
      text = syntax[random() % syntax.size()] + "س";
      for (int i = 0; i < 3; ++i) text += random_text(random, 3) + syntax[random() % syntax.size()];
      std::erase_if(text, [](char byte) { return byte == '\r' || byte == '\0'; });
      json_lines += nlohmann::json{{"id", 1}, {"text", text}}.dump(-1, ' ', round % 2 == 0) + '\n';
      table += std::format("1{0}{1}{0}\r\n", delimiter, quoted_cell(text));
    }
    using parquet::Compression;
    const auto codec = round % 2 == 0 ? Compression::SNAPPY : Compression::ZSTD;
    ASSERT_TRUE(read("a.jsonl", json_lines) == texts) << round;
    ASSERT_TRUE(read("a.json", json_lines) == texts) << round;
    ASSERT_TRUE(read("a.json", nlohmann::json(texts).dump(round % 3 - 1)) == texts) << round;
    ASSERT_TRUE(read(delimiter == '\t' ? "a.tsv" : "a.csv", table) == texts) << round;
    ASSERT_TRUE(read("a.parquet", parquet_of({texts.begin(), texts.end()}, codec)) == texts)
        << round;
  }
}

TEST_F(Tables, GiveValidTextOrAUserErrorWhenDamaged) {
  std::mt19937 random(2);
  for (const auto& [name, sound] : std::vector<std::pair<std::string, std::string>>{
           {"a.csv", "id,text,n\n1,\"a, \"\"b\"\"\nc\",2\n3,d,4\n"},
           {"a.tsv", "id\ttext\n1\t\"a\nb\"\n2\t\"c\" d\n"},
           {"a.jsonl", "{\"text\": \"\\u0642\", \"n\": [1e30]}\n{\"text\": null}\n"},
           {"a.json", R"([{"text": ["\ud83d", "\\"]}, null, "a\"", {"a": {"text": 1}}] {})"},
           {"wiki_00", "<doc id=\"1\">\nقمر<|endoftext|>نجم\n\n</doc>\n"},
           {"book", "######OpenITI#\n#META#Header#End#\n# قمر ms1 %~%\n~~نجم PageV01P002\n"},
           {"a.txt.gz", compressed("قمر\n\nنجم", ".gz")},
           {"a.txt.xz", compressed("قمر\n\nنجم", ".xz")},
           {"a.arrow", arrow_of(*stimuli(), true)},
           {"a.parquet", parquet_of({"قمر", std::nullopt, "نجم", "قمر"})}}) {
    int refused = 0;
    for (int round = 0; round < 400; ++round) {
      std::string bytes = sound;
      bytes[random() % bytes.size()] = sound[random() % sound.size()];
      bytes[random() % bytes.size()] ^= static_cast<char>(1 << random() % 8);
      std::ofstream(scratch / name, std::ios::binary) << bytes;
      try {
        for (const std::string& text : read_path(scratch / name)) {
          ASSERT_EQ(valid_utf8_length(text), text.size());
        }
      } catch (const UserError& error) {
        ASSERT_THAT(error.what(), HasSubstr(name));
        ++refused;
      }
    }
    EXPECT_GT(refused, 0) << name;
  }
}

}  // namespace
}  // namespace intibah
