#include "tests/cli/program.h"
#include "tests/inspect/page_data.h"

// What the commands put in their pages. tests/browser opens them.
namespace intibah {
namespace {

json report_of(const fs::path& run) { return page_data(read_file(run / "report.html")); }

std::set<std::string> snapshots_of(const fs::path& run) {
  std::set<std::string> names;
  for (const fs::path& folder : fs::directory_iterator(run / "snapshots"))
    names.insert(folder.filename());
  return names;
}

TEST(Attention, DrawsItsOwnJsonAsItDrawsTheModel) {
  const Scratch folder;
  const Words model{"attention", trained_run(), "--text", "قرأَ ڤيديو <s> 😀\nثم نام"};
  succeed(model + Words{"-o", folder / "maps.json"});
  fs::rename(folder / "maps.json", folder / "MAPS.JSON");
  const Words file{"attention", folder / "MAPS.JSON"};
  for (const Words& view : {Words{"--layer", "1"}, {"--words", "--head", "1"}})
    EXPECT_EQ(succeed(file + view).out, succeed(model + view).out);
  EXPECT_THAT(run(file + Words{"--layer", "2"}), fails(2, "there is no head 2.0"));
  EXPECT_THAT(run(file + Words{"--text", "في"}), fails(2, "holds no model"));
  EXPECT_THAT(run({"attention", trained_run(), "--live"}), fails(2, "-o FILE.html"));
  EXPECT_THAT(run({"attention", trained_run()}), fails(2, "--text is required"));
}

TEST(Snapshots, AreTheModelsOfEarlyStepsAndChangeNoResult) {
  const Scratch folder;
  const fs::path with = folder / "with", without = folder / "without";
  succeed(training(with, 70));
  succeed(training(without, 70) + Words{"--snapshot-ratio", "0", "--checkpoint-every", "36"});
  EXPECT_THAT(snapshots_of(with), testing::ElementsAre("step-000006", "step-000036"));
  EXPECT_FALSE(fs::exists(without / "snapshots"));
  EXPECT_NEAR(json_of({"eval", with / "snapshots/step-000036"})["loss"],
              json_of({"eval", checkpoint(without, 36)})["loss"], 1e-3);
  EXPECT_TRUE(same_weights(checkpoint(with, 70), checkpoint(without, 70)));

  succeed({"attention", checkpoint(with, 70), with / "snapshots/step-000006", "--text", "في", "-o",
           folder / "page.html"});
  EXPECT_EQ(page_data(read_file(folder / "page.html"))["snapshots"][0]["step"], 6);
}

TEST(Snapshots, GoWithTheirRunAndLeaveTheUsersFilesAlone) {
  const Scratch folder;
  const fs::path path = folder / "run";
  succeed(training(path, 20));
  folder.write("run/snapshots/step-000064/notes.txt", "mine");
  succeed(training(path, 70) + Words{"--overwrite", "--snapshot-ratio", "8"});
  EXPECT_THAT(snapshots_of(path), testing::ElementsAre("step-000008", "step-000064"));
  EXPECT_EQ(read_file(path / "snapshots/step-000064/notes.txt"), "mine");
}

TEST(Report, SaysHowTheRunStandsHoweverItEnded) {
  const Scratch folder;
  const fs::path path = folder / "run";
  for (const auto& [signal, state] : {std::pair{SIGKILL, "training"}, {SIGINT, "stopped"}}) {
    Process trainer(training(path, 100000) + Words{"--checkpoint-every", "20", "--resume"});
    const int step = signal == SIGKILL ? 40 : 200;
    ASSERT_TRUE(trainer.runs_until([&] { return fs::exists(checkpoint(path, step)); }));
    trainer.send(signal);
    trainer.wait();
    EXPECT_EQ(report_of(path)["state"], state);
    EXPECT_GE(report_of(path)["last"]["step"], step - 20);
  }
  EXPECT_EQ(report_of(path)["last"]["step"], metrics_of(path).back()["step"]);

  run(training(path, 200) + Words{"--learning-rate", "1e5", "--overwrite"});
  EXPECT_EQ(report_of(path)["state"], "failed");
  EXPECT_THAT(report_of(path)["error"].get<std::string>(), HasSubstr("diverged"));
  EXPECT_EQ(report_of(trained_run())["state"], "finished");
}

}  // namespace
}  // namespace intibah
