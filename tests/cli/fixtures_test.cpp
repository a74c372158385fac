// What each format version stored must go on opening. Add a fixture for a new one; never remake
// one.
#include "tests/cli/program.h"

namespace intibah {
namespace {

// A run of 40 steps, as it stood after 20, and what the program that wrote it measured.
struct Stored {
  const char* name;
  int tokens;
  double loss, final_loss;

  fs::path path() const { return fs::path(SOURCE_DIR "/tests/fixtures") / name; }
};

constexpr std::array<Stored, 2> kStored{
    {{"v1", 13, 5.04799, 4.7092}, {"v1-letters", 14, 4.67282, 4.6207}}};

TEST(StoredRuns, TheModelAndTheCheckpointGiveTheScoreThatTheyDid) {
  for (const Stored& old : kStored) {
    for (const fs::path& model : {old.path(), checkpoint(old.path(), 20)}) {
      const json scored = json_of({"eval", model, "-"}, {"نامت القطة في البيت."});
      EXPECT_EQ(scored["tokens"], old.tokens) << model;
      EXPECT_NEAR(scored["loss"], old.loss, 1e-4) << model;
    }
  }
}

TEST(StoredRuns, TheRunResumesWithItsOptimisersState) {
  for (const Stored& old : kStored) {
    const Scratch folder;
    fs::copy(old.path(), folder / "run", fs::copy_options::recursive);
    EXPECT_THAT(succeed({"train", "-o", folder / "run", "--resume"}).err,
                HasSubstr("Going on from step 20"));
    EXPECT_NEAR(metrics_of(folder / "run").at(39)["val_loss"], old.final_loss, 1e-3) << old.name;
  }
}

TEST(StoredRuns, TheDataAndTheConfigStartANewRun) {
  for (const Stored& old : kStored) {
    const Scratch folder;
    const json result = json_of({"train", old.path() / "data", "--config",
                                 old.path() / "config.toml", "-o", folder / "run"});
    EXPECT_NEAR(result["val_loss"], old.final_loss, 1e-3) << old.name;
  }
}

}  // namespace
}  // namespace intibah
