#include "experiment/folder.h"

#include "experiment/output.h"
#include "tests/experiment/fixture.h"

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

TEST_F(StoppedRun, AnOutputIsNeverAStoredFileByAnyName) {
  fs::create_symlink(run.model() / "config.json", scratch / "link.json");
  fs::create_directory_symlink(run.model(), scratch / "linked");
  for (const fs::path& path :
       {run.model() / "config.json", run.checkpoint(20) / "state.json", run.data().report(),
        run.data().tokenizer() / "tokenizer.json", run.report(), scratch / "link.json",
        scratch / "linked/tokenizer.json"}) {
    EXPECT_THAT([&] { OutputFile(path, "attention", /*overwrite=*/true); }, refuses("is part of"))
        << path;
  }
  scratch.write("run/page.html.partial", "mine");
  for (const char* content : {"first", "second"})
    OutputFile(run.root() / "page.html").write(content);
  EXPECT_EQ(read_file(run.root() / "page.html"), "second");
  EXPECT_EQ(read_file(run.root() / "page.html.partial"), "mine");
}

TEST_F(StoppedRun, EachPathIsOfOneKind) {
  EXPECT_EQ(kind_of(run.root()), PathKind::run);
  EXPECT_EQ(kind_of(run.model()), PathKind::model);
  EXPECT_EQ(kind_of(run.checkpoint(20)), PathKind::model);
  EXPECT_EQ(kind_of(run.data().root), PathKind::prepared);
  for (const fs::path& path : {scratch.path(), run.config(), scratch / "nowhere"})
    EXPECT_EQ(kind_of(path), PathKind::text);
  fs::copy(run.model() / kWeightsFile, run.root());
  EXPECT_EQ(model_folder(run.root()), run.model()) << "the run's own, not a stray copy";
}

}  // namespace
}  // namespace intibah
