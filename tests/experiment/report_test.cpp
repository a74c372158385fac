#include "experiment/run.h"
#include "tests/inspect/page_data.h"
#include "tests/scratch.h"

namespace intibah {
namespace {

using nlohmann::json;

TEST(Report, KeepsEveryPointOfAShortRun) {
  const std::vector<Metrics> metrics{{.step = 1, .loss = 8.5},
                                     {.step = 3, .loss = 7, .validation = {{7.5, 2.25}}}};
  const json data = page_data(report_page(metrics, "", {}, ""));
  EXPECT_EQ(data["loss"], json::parse("[[1, 8.5], [3, 7]]"));
  EXPECT_EQ(data["val_loss"], json::parse("[[3, 7.5]]"));
  EXPECT_EQ(data["val_bits_per_byte"], json::parse("[[3, 2.25]]"));
  EXPECT_EQ(data["last"]["step"], 3);
}

TEST(Report, ThinsALongRunButKeepsItsBestScore) {
  std::vector<Metrics> metrics;
  for (int step = 1; step <= 10'000; ++step) {
    metrics.push_back(
        {.step = step, .loss = 1.0 * (step % 2), .validation = {{0, step == 777 ? 1.0 : 2.0}}});
  }
  const json data = page_data(report_page(metrics, "", {}, ""));
  ASSERT_EQ(data["loss"].size(), 1000);
  EXPECT_EQ(data["loss"][0], json::parse("[5.5, 0.5]"));
  EXPECT_EQ(data["steps_averaged"], 10);
  EXPECT_EQ(data["last"]["loss"], 0) << "the last step's own, not a mean";
  EXPECT_EQ(data["val_bits_per_byte"][77], json::parse("[777, 1]"));
}

TEST(Report, CarriesAnyTextUnchanged) {
  const std::string text = "</ScRiPt><!-- data --><script>\"\\\n قصة";
  const std::string page = report_page({}, text, {text}, "failed", text);
  EXPECT_EQ(page_data(page)["config"], text);
  EXPECT_EQ(page_data(page)["samples"][0], text);
  EXPECT_EQ(page_data(page)["error"], text);
  EXPECT_EQ(page.find("</ScRiPt"), std::string::npos);
}

}  // namespace
}  // namespace intibah
