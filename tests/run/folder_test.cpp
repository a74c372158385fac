#include "train/run/folder.h"

#include "tests/run/fixture.h"

namespace intibah {
namespace {

using testing::ElementsAre;

TEST_F(StoppedRun, ACopiedConfigOrAnotherProgramsCheckpointIsNoRun) {
  for (const char* name :
       {"config.toml", "checkpoints/step-000020/config.json", "model/notes.txt", "report.html",
        "metrics.jsonl", "summary.json", "snapshots/a", "data/data.json"}) {
    const Scratch other;
    other.write(name, read_file(run.config()));
    EXPECT_FALSE(RunFolder(other.path()).is_run()) << name;
    EXPECT_THAT([&] { RunFolder(other.path()).check_replaceable({"-"}); }, refuses("not a run"));
  }
}

TEST_F(StoppedRun, IsReplacedWithoutTheUsersFiles) {
  const Strings notes{"model/notes.txt", "checkpoints/notes.txt", "data/notes.txt",
                      "data.partial/notes.txt", "checkpoints/step-000020/notes.txt"};
  for (const std::string& name : notes) scratch.write("run/" + name, "mine");
  run.check_replaceable({"-"});
  run.staging().remove();
  run.start(settings, run.data());
  EXPECT_THAT(run.checkpoint_steps(), testing::IsEmpty());
  EXPECT_FALSE(run.has_model());
  save(20);
  EXPECT_EQ(read_checkpoint(run.checkpoint(20)).progress.step, 20);
  for (const std::string& name : notes) EXPECT_EQ(read_file(run.root() / name), "mine");
}

TEST_F(StoppedRun, IsNotReplacedThroughALink) {
  fs::rename(run.data().root, scratch / "shared");
  fs::create_directory_symlink(scratch / "shared", run.data().root);
  EXPECT_THAT([&] { run.check_replaceable({"-"}); }, refuses("did not write"));
}

TEST_F(StoppedRun, IsPrunedOfOldAndHalfWrittenCheckpoints) {
  for (const int64_t step : {25, 30, 35}) save(step);
  scratch.write("run/checkpoints/step-000025/notes.txt", "mine");
  scratch.write("run/checkpoints/step-000010.partial/model.safetensors.partial", "half");
  run.prune_checkpoints(1);
  EXPECT_THAT(run.checkpoint_steps(), ElementsAre(35));
  EXPECT_EQ(Model::load(run.root()).step, 20);
  EXPECT_FALSE(fs::exists(partial_path(run.checkpoint(10))));
  EXPECT_EQ(read_file(run.checkpoint(25) / "notes.txt"), "mine");
}

TEST_F(StoppedRun, NeverReplacesAModelThatAnotherProgramSaved) {
  model.save(run.model(), 0);
  EXPECT_THAT([&] { run.load_best({}); }, refuses("Another program saved it"));
}

TEST_F(StoppedRun, SkipsALineOfMetricsThatWasCutShort) {
  append_to_file(run.metrics(), R"({"step":21,"lo)");
  const std::vector<Metrics> metrics = run.read_metrics();
  ASSERT_EQ(metrics.size(), 20);
  EXPECT_NEAR(metrics[19].validation.value_or(Validation()).loss, 5.08835, 1e-5);
}

TEST_F(StoppedRun, AnOutputIsNeverAStoredFileOrAnInputByAnyName) {
  settings.text.paths = {scratch.write("corpus.json", "{}"), scratch / "books"};
  write_file(run.config(), config_text(settings));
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
