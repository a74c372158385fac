#include "base/hash.h"
#include "tests/cli/program.h"

namespace intibah {
namespace {

// With dropout, accumulation and several epochs, on two threads.
Words long_run(const fs::path& path) {
  return training(path, 120) + Words{"--accumulate", "3", "--dropout",          "0.1",
                                     "--threads",    "2", "--checkpoint-every", "10",
                                     "--resume"};
}

fs::path straight_run() {
  static const Scratch folder;
  static const Outcome made = succeed(long_run(folder / "run"));
  return folder / "run";
}

void expect_same_as_straight(const fs::path& path) {
  EXPECT_TRUE(same_weights(checkpoint(path, 120), checkpoint(straight_run(), 120)));
  EXPECT_TRUE(same_weights(path / "model", straight_run() / "model"));
  const auto actual = metrics_of(path), expected = metrics_of(straight_run());
  ASSERT_EQ(actual.size(), expected.size());
  for (size_t i = 0; i < actual.size(); ++i) ASSERT_EQ(actual[i]["loss"], expected[i]["loss"]) << i;
}

// The straight run as if it had been killed just before its last save.
fs::path unfinished_run(const Scratch& folder) {
  fs::remove_all(folder / "run");
  fs::copy(straight_run(), folder / "run", fs::copy_options::recursive);
  fs::remove_all(checkpoint(folder / "run", 120));
  return folder / "run";
}

TEST(Resume, AfterCtrlCAndSigtermEndsBitIdentical) {
  const Scratch folder;
  const fs::path path = folder / "run";
  for (const auto& [signal, step] : {std::pair{SIGINT, 10}, {SIGTERM, 60}}) {
    Process trainer(long_run(path));
    ASSERT_TRUE(trainer.runs_until([&] { return fs::exists(checkpoint(path, step)); }));
    trainer.send(signal);
    EXPECT_EQ(trainer.wait().status, 128 + signal);
    EXPECT_TRUE(fs::exists(checkpoint(path, metrics_of(path).back()["step"])));
  }
  succeed({"train", "-o", path, "--resume"});
  expect_same_as_straight(path);
  EXPECT_GT(metrics_of(path).back()["epoch"], 2);
  EXPECT_EQ(json_of(long_run(path))["steps"], 120) << "a finished run is no error";
}

TEST(Resume, AfterKillsAtRandomMomentsAndDuringSavesEndsBitIdentical) {
  const Scratch folder;
  const fs::path path = folder / "run";
  std::vector<fs::path> moments{path / "data.partial", path / "config.toml"};
  for (int step = 10; step < 100; step += 10)
    moments.push_back(partial_path(checkpoint(path, step)));
  for (size_t n = 0; n < moments.size(); ++n) {
    Process trainer(long_run(path));
    const fs::path after = checkpoint(path, std::max<int>(10, 10 * (n - 1)));
    if (!trainer.runs_until([&] { return fs::exists(moments[n]) || fs::exists(after); })) {
      ASSERT_EQ(trainer.wait().status, 0) << trainer.wait();
    }
    std::this_thread::sleep_for(std::chrono::microseconds(n % 2 * (mix(1, n) % 40000)));
    trainer.send(SIGKILL);
  }
  EXPECT_THAT(succeed(long_run(path)).err, testing::Not(HasSubstr("damaged")));
  expect_same_as_straight(path);
}

TEST(Resume, FallsBackFromADamagedCheckpointAndSaysSo) {
  const Scratch folder;
  for (bool cut = true;
       const char* name : {"model.safetensors", "optimizer.safetensors", "config.json",
                           "config.toml", "state.json", "tokenizer.model"}) {
    const fs::path path = unfinished_run(folder), file = checkpoint(path, 110) / name;
    std::string bytes = read_file(file);
    bytes[bytes.size() / 2] ^= 1;
    write_file(file, (cut = !cut) ? bytes.substr(0, bytes.size() / 2) : bytes);
    EXPECT_THAT(
        succeed(long_run(path)).err,
        testing::AllOf(HasSubstr(name), HasSubstr("falling back to the checkpoint of step 100")));
    expect_same_as_straight(path);
  }
}

TEST(Resume, MendsItsConfigAndGivenTheTextItsTokenFiles) {
  const Scratch folder;
  const fs::path path = unfinished_run(folder);
  folder.write("run/config.toml", "lay");
  fs::resize_file(path / "data/train.tokens", 1000);
  const Outcome refused = run({"train", "-o", path, "--resume"});
  EXPECT_THAT(refused, fails(1, "train.tokens is damaged"));
  EXPECT_THAT(refused.err, HasSubstr("config.toml differs"));
  succeed(long_run(path));
  expect_same_as_straight(path);
}

TEST(Resume, RefusesOtherDataOtherSettingsAndALaterFormat) {
  const Scratch folder;
  const fs::path path = unfinished_run(folder);
  const Words resume{"train", "-o", path, "--resume"};
  succeed({"prepare", stories("home"), "-o", folder / "other", "--vocab-size", "400"});
  EXPECT_THAT(run(resume + Words{stories("home")}), fails(1, "not the text"));
  EXPECT_THAT(run(resume + Words{folder / "other"}), fails(1, "or the tokenizer"));
  EXPECT_THAT(run(resume + Words{"--learning-rate", "0.5"}), fails(1, "another --learning-rate"));
  fs::copy(folder / "other", path / "data",
           fs::copy_options::recursive | fs::copy_options::overwrite_existing);
  EXPECT_THAT(run(resume), fails(1, "other text"));

  json state = json::parse(read_file(checkpoint(path, 110) / "state.json"));
  state["format_version"] = 99;
  write_file(checkpoint(path, 110) / "state.json", state.dump());
  EXPECT_THAT(run(resume), fails(1, "Upgrade"));
  EXPECT_TRUE(fs::exists(checkpoint(path, 110)));
}

TEST(Faults, AFullDiskOrAReadOnlyFolderLeavesTheLastCheckpoint) {
  const Scratch folder;
  const fs::path path = unfinished_run(folder);
  EXPECT_THAT(run(long_run(path), {.largest_file = 100'000}), fails(1, "disk space"));
  fs::permissions(path / "checkpoints", fs::perms::owner_read | fs::perms::owner_exec);
  EXPECT_THAT(run(long_run(path)), fails(1, "permissions"));
  fs::permissions(path / "checkpoints", fs::perms::owner_all);
  fs::create_directory(folder / "closed");
  fs::permissions(folder / "closed", fs::perms::owner_read | fs::perms::owner_exec);
  EXPECT_THAT(run(long_run(folder / "closed/new")), fails(1, "permissions"));
  succeed(long_run(path));
  expect_same_as_straight(path);
}

TEST(Faults, ASecondTrainerIsTurnedAway) {
  const Scratch folder;
  const Words endless = training(folder / "run", 1'000'000) + Words{"--resume"};
  Process first(endless);
  ASSERT_TRUE(first.runs_until([&] { return fs::exists(folder / "run/metrics.jsonl"); }));
  EXPECT_THAT(run(endless), fails(1, "in use"));
}

TEST(Faults, AnAbsurdRateStopsTheRunAndKeepsAModelThatWorks) {
  const Scratch folder;
  EXPECT_THAT(run(training(folder / "run", 200) +
                  Words{"--learning-rate", "1e5", "--checkpoint-every", "1"}),
              fails(1, "diverged"));
  EXPECT_TRUE(json_of({"eval", checkpoint(folder / "run", metrics_of(folder / "run").size() - 1),
                       short_text()})["loss"]
                  .is_number());
}

TEST(Faults, AKilledPrepareIsNotTakenForAFinishedOne) {
  const Scratch folder;
  {
    Process preparing({"prepare", SOURCE_DIR "/data/stories", "-o", folder / "data"});
    ASSERT_TRUE(
        preparing.runs_until([&] { return fs::exists(folder / "data/data.json.partial"); }));
  }
  EXPECT_THAT(run(training(folder / "run", 1, folder / "data")), fails(1, "did not finish"));
}

}  // namespace
}  // namespace intibah
