#include "base/terminal.h"

#include <gtest/gtest.h>

#include "base/json.h"
#include "tests/scratch.h"

namespace intibah {
namespace {

TEST(Printable, SpellsOutControlsAndKeepsTextAndJson) {
  const std::string text = "«نص»\t\n\x1b[2J\r\a\x7f\u009b\u00a0";
  EXPECT_EQ(printable(text), "«نص»\t\n\\u001b[2J\\u000d\\u0007\\u007f\\u009b\u00a0");
  EXPECT_EQ(parse_json(printable(json_line(text))), text);
}

TEST(JsonFile, NamesTheFileAndTheField) {
  const Scratch scratch;
  const JsonFile file(scratch.write("a.json",
                                    "\xEF\xBB\xBF"
                                    R"({"own": {"size": 1.5, "name": 3}})"));
  EXPECT_EQ(file.get<double>("own.size"), 1.5);
  EXPECT_THAT([&] { file.get<int>("own.size"); },
              refuses("a.json is damaged: 'own.size' is not a whole"));
  EXPECT_THAT([&] { file.get<std::string>("own.name"); },
              refuses("'own.name' holds the wrong kind"));
  EXPECT_THAT([&] { file.get<int>("own.name.first"); }, refuses("no field 'own.name.first'"));
  const std::string deep =
      R"({"a":)" + std::string(1'000'000, '[') + std::string(1'000'000, ']') + '}';
  EXPECT_THAT([&] { JsonFile(scratch.write("b.json", deep)); }, refuses("nested too deeply"));
}

TEST(Table, AlignsByCharactersAndKeepsCellsTextInASpreadsheet) {
  EXPECT_EQ(aligned_text({{"kind", "n"}, {"فعل", "10"}}), "kind   n\nفعل   10\n");
  EXPECT_EQ(csv_text({{"=1+1", "a,\"b\"", "1.5"}}), "'=1+1,\"a,\"\"b\"\"\",1.5\n");
  EXPECT_EQ(csv_text({{"-0,5", "+1.234,5", "-5%", "=5", "-"}}),
            "\"-0,5\",\"+1.234,5\",-5%,'=5,'-\n");
  EXPECT_EQ(csv_text({{"-1.5e-3", "-1+1", "-inf", "ب;=1"}}),
            "\uFEFF-1.5e-3,'-1+1,'-inf,\"ب;=1\"\n");
}

}  // namespace
}  // namespace intibah
