#include "project/output.h"
#include "tests/project/fixture.h"

namespace intibah {
namespace {

using testing::ElementsAre;

TEST_F(StoppedRun, PassesThroughEveryState) {
  EXPECT_EQ(RunFolder(scratch / "new").state(), RunState::empty);
  EXPECT_EQ(run.state(), RunState::stopped);
  run.lock();
  EXPECT_EQ(RunFolder(run.root()).state(), RunState::running);
  save(40);
  EXPECT_EQ(run.state(), RunState::finished);

  fs::remove_all(run.root() / "checkpoints");
  EXPECT_EQ(run.state(), RunState::stopped);
  run.log({.step = 40, .tokens = 2560, .tokens_per_second = 100});
  EXPECT_EQ(run.state(), RunState::finished) << "its metrics say so";
}

TEST_F(StoppedRun, ACopiedConfigOrAnotherProgramsCheckpointIsNoRun) {
  for (const char* name : {"config.toml", "checkpoints/step-000020/config.json", "model/notes.txt",
                           "report.html", "metrics.jsonl"}) {
    const Scratch other;
    other.write(name, read_file(run.config()));
    EXPECT_EQ(RunFolder(other.path()).state(), RunState::foreign) << name;
    EXPECT_THAT([&] { RunFolder(other.path()).check_replaceable({"-"}); }, refuses("not a run"));
  }
}

TEST_F(StoppedRun, IsReplacedWithoutTheUsersFiles) {
  const Strings notes{"model/notes.txt", "checkpoints/notes.txt", "data/notes.txt",
                      "data.partial/notes.txt", "checkpoints/step-000020/notes.txt"};
  for (const std::string& name : notes) scratch.write("run/" + name, "mine");
  run.check_replaceable({"-"});
  run.sweep();
  run.start(settings, run.data());
  EXPECT_THAT(run.checkpoint_steps(), testing::IsEmpty());
  EXPECT_FALSE(run.has_model());
  save(20);
  EXPECT_EQ(read_checkpoint(run.checkpoint(20)).step, 20);
  for (const std::string& name : notes) EXPECT_EQ(read_file(run.root() / name), "mine");
}

TEST_F(StoppedRun, IsNotReplacedWhereAnotherFileHasOneOfItsNames) {
  for (const fs::path& file :
       {run.report(), run.metrics(), run.config(), run.model() / kWeightsFile}) {
    write_file(file, "mine");
    EXPECT_THAT([&] { run.check_replaceable({"-"}); }, refuses(file));
    fs::remove(file);
  }
  fs::rename(run.data().root, scratch / "shared");
  fs::create_directory_symlink(scratch / "shared", run.data().root);
  EXPECT_THAT([&] { run.check_replaceable({"-"}); }, refuses("did not write"));
}

TEST_F(StoppedRun, IsPrunedAndSweptEvenWithoutItsBestCheckpoint) {
  for (const int64_t step : {25, 30, 35}) save(step);
  scratch.write("run/checkpoints/step-000025/notes.txt", "mine");
  scratch.write("run/checkpoints/step-000010.partial/model.safetensors.partial", "half");
  fs::remove_all(run.checkpoint(20));
  run.sweep();
  run.keep_best({.step = 35, .best_step = 20}, 1);
  EXPECT_THAT(run.checkpoint_steps(), ElementsAre(35));
  EXPECT_EQ(Model::load(run.root()).step, 20);
  EXPECT_FALSE(fs::exists(partial_path(run.checkpoint(10))));
  EXPECT_EQ(read_file(run.checkpoint(25) / "notes.txt"), "mine");
}

TEST_F(StoppedRun, NeverTakesItsModelBackToAnEarlierStep) {
  save(30);
  run.keep_best({.step = 30, .best_step = 30}, 3);
  fs::remove_all(run.checkpoint(30));
  run.keep_best({.step = 20, .best_step = 20}, 3);
  EXPECT_EQ(Model::load(run.root()).step, 30);
}

TEST_F(StoppedRun, AnOutputIsNeverAStoredFileOrAnInputByAnyName) {
  settings.text.paths = {scratch.write("corpus.json", "{}"), scratch / "books"};
  run.write_config(settings);
  fs::create_symlink(run.model() / "config.json", scratch / "link.json");
  fs::create_directory_symlink(run.model(), scratch / "linked");
  fs::create_hard_link(scratch / "corpus.json", scratch / "hard.json");
  for (const fs::path& path :
       {run.model() / "config.json", run.checkpoint(20) / "state.json", run.data().report(),
        run.data().tokenizer() / "tokenizer.json", run.report(), scratch / "link.json",
        scratch / "linked/tokenizer.json", scratch / "corpus.json", scratch / "hard.json",
        scratch.write("books/one.json", "{}")}) {
    EXPECT_THAT([&] { OutputFile(path, {run.model()}); }, refuses("Choose another -o")) << path;
  }
  scratch.write("run/maps.json.partial", "mine");
  for (const char* content : {"first", "second"})
    OutputFile(run.root() / "maps.json", {run.root()}).write(content);
  EXPECT_EQ(read_file(run.root() / "maps.json"), "second");
  EXPECT_EQ(read_file(run.root() / "maps.json.partial"), "mine");
}

}  // namespace
}  // namespace intibah
