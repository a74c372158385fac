// What each format version stored must go on opening. Add a fixture for a new one; never remake
// one.
#include "tests/cli/program.h"

namespace intibah {
namespace {

// A run of 40 steps, as it stood after 20.
struct Stored {
  const char* name;
  int tokens;
  double loss;        // As the program that wrote it measured.
  double final_loss;  // Where today's recipe takes it from there.

  fs::path path() const { return fs::path(SOURCE_DIR "/tests/fixtures") / name; }
};

constexpr std::array<Stored, 6> kStored{{{"v1", 13, 5.04799, 4.7155},
                                         {"v1-letters", 14, 4.67282, 4.6227},
                                         {"v2-released", 15, 4.69536, 4.5617},
                                         {"v2-prefix", 15, 4.77757, 4.6107},
                                         {"v3", 15, 4.69536, 4.5617},
                                         {"v3-counts", 16, 4.06747, 3.7443}}};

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

TEST(StoredRuns, ASnapshotIn16BitsGivesTheScoreThatItDid) {
  const fs::path snapshot = kStored[2].path() / "snapshots/step-000006";
  EXPECT_NEAR(json_of({"eval", snapshot, "-"}, {"نامت القطة في البيت."})["loss"], 5.72479, 1e-4);
}

TEST(StoredRuns, TheDataAndTheConfigStartANewRun) {
  for (const Stored& old : kStored) {
    const Scratch folder;
    const json result = json_of({"train", old.path() / "data", "--config",
                                 old.path() / "config.toml", "-o", folder / "run"});
    EXPECT_LT(result["val_loss"], metrics_of(old.path()).at(19)["val_loss"]) << old.name;
  }
}

TEST(StoredRuns, AJobScriptThatNamesTheTextStillResumesThoughTextIsNowSplitOtherwise) {
  const Scratch folder;
  fs::copy(kStored[1].path(), folder / "run", fs::copy_options::recursive);
  EXPECT_THAT(run({"train", short_text(), "-o", folder / "run", "--resume"}),
              fails(1, "not the text"));
  EXPECT_EQ(json_of({"train", "-", "-o", folder / "run", "--steps", "40", "--resume"})["steps"],
            40);
}

}  // namespace
}  // namespace intibah
