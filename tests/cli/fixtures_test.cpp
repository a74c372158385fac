// What each format version stored must go on opening. Add a fixture for a new one; never remake
// one.
#include "tests/cli/program.h"

namespace intibah {
namespace {

// A run of 40 steps, as it stood after 20.
constexpr const char* kVersion1 = SOURCE_DIR "/tests/fixtures/v1";

TEST(Version1, TheModelAndTheCheckpointGiveTheScoreThatTheyDid) {
  for (const fs::path& model : {fs::path(kVersion1), checkpoint(kVersion1, 20)}) {
    const json scored = json_of({"eval", model, "-"}, {"نامت القطة في البيت."});
    EXPECT_EQ(scored["tokens"], 13);
    EXPECT_NEAR(scored["loss"], 5.04799, 1e-4);
  }
}

TEST(Version1, TheRunResumesWithItsOptimisersState) {
  const Scratch folder;
  fs::copy(kVersion1, folder / "run", fs::copy_options::recursive);
  EXPECT_THAT(succeed({"train", "-o", folder / "run", "--resume"}).err,
              HasSubstr("Going on from step 20"));
  EXPECT_NEAR(metrics_of(folder / "run").at(39)["val_loss"], 4.7092, 1e-3);
}

TEST(Version1, TheDataAndTheConfigStartANewRun) {
  const Scratch folder;
  const fs::path old = kVersion1;
  EXPECT_NEAR(json_of({"train", old / "data", "--config", old / "config.toml", "-o",
                       folder / "run"})["val_loss"],
              4.7092, 1e-3);
}

}  // namespace
}  // namespace intibah
